"""A user's file as text, JSON or XML, within stated limits."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import charset_normalizer

from turn_models.runtime.errors import InputError

MAX_FILE_BYTES = 200_000_000
ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is over {MAX_FILE_BYTES // 10**6} MB. Split it into smaller files.")


def read_bytes(path: Path) -> bytes:
    check_file(path)
    return path.read_bytes()


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text with no byte-order mark, and with \\n ending each line."""
    allowed = ["utf_8", "utf_16", encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(
        read_bytes(path), cp_isolation=allowed, threshold=10, preemptive_behaviour=False
    )
    # Bytes that are valid UTF-8 are never anything else, however unusual their letters.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None or (not encoding and _is_garbled(str(match), match.encoding)):
        raise InputError(f"{path}: its encoding is not plain. Save it as UTF-8, or give --encoding, such as cp1252.")
    return str(match).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _is_garbled(text: str, encoding: str) -> bool:
    """Nearly any bytes are valid in the legacy encodings: "it’s" in Windows-1252 is "it痴" in CP932."""
    if encoding == "cp932":
        return len(re.findall(r"[ぁ-ヿ]|[一-鿿]{2}", text)) <= len(re.findall(r"[｡-ﾟ]", text))
    return encoding == "cp1252" and bool(re.search(r"[\xa1-\xff]{4}", text))


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {first_line + error.lineno - 1}: not JSON ({error.msg}). Correct it.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply or holds a huge number. Export it again.") from None


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path).lstrip())
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not well-formed XML ({error}). Save it again from its editor, as UTF-8.") from None
