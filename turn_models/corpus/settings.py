"""The flags that say which corpus to read, and how."""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turn_models.options import REQUIRED, Settings, option
from turn_models.runtime.errors import InputError

DEMO = "demo"


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(Settings):
    corpus: str = option(REQUIRED, "A folder, one annotation file or a manifest. `demo` names the embedded corpus.")
    user: str | None = option(None, "The speaker whose turns the robot must detect. Without it all speakers count.")
    language: str | None = option(None, "A language code, such as ja or en. Told from the script when not given.")
    backchannels: Path | None = option(None, "A list of backchannel words, one a line, in place of the built-in one.")
    intentions: Path | None = option(None, "A table that maps your dialogue acts to intentions.")
    hypotheses: Path | None = option(
        None, "A folder of NAME.hypotheses.jsonl files: a recognizer's timed text, read in place of the transcript."
    )
    tiers: tuple[str, ...] = option(
        (), "The ELAN or Praat tiers that hold speech, as TIER or SPEAKER=TIER; * matches anything. Found if not given."
    )
    time_unit: str = option("auto", "The unit of plain numbers in tables and JSON.", choices=("auto", "s", "ms"))
    encoding: str | None = option(None, "The encoding of text files, if not UTF-8, UTF-16, CP932 or Windows-1252.")
    ignore_audio: bool = option(False, "Read the annotation alone, as if the corpus had no audio.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "corpus", str(self.corpus))
        if self.language:
            code = re.fullmatch(r"([a-z]{2,3})([-_]\w+)*", self.language.lower())
            if not code or code[1] == "jp":
                raise InputError(f"--language={self.language} is not a language code. Give one such as ja, en or de.")
            object.__setattr__(self, "language", {"jpn": "ja", "eng": "en", "zho": "zh"}.get(code[1], code[1]))
        if self.encoding:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(f"--encoding={self.encoding} is not known. Give one such as euc-jp or gbk.") from None

    @property
    def corpus_path(self) -> Path:
        if self.corpus == DEMO:
            return Path(__file__).parent.parent / "data" / "demo"
        return Path(os.path.expanduser(self.corpus))  # noqa: PTH111 - Path's own fails on an unknown `~name`

    def values(self) -> dict[str, Any]:
        return super().values() | {"corpus": DEMO if self.corpus == DEMO else str(self.corpus_path.absolute())}
