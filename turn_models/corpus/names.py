"""Comparing the names of files and speakers as people mean them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from turn_models.corpus.discovery.folders import shared_depth


def fold(name: str) -> str:
    """The same for every Unicode form and letter case of a name."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def split_speaker(stem: str) -> tuple[str, str]:
    """`call_7_agent` gives `call_7` and `agent`. A stem with no separator has no speaker."""
    parts = re.fullmatch(r"(.+)[-_. ]([^-_. ]+)", unicodedata.normalize("NFC", stem))
    return (parts[1], parts[2]) if parts else (stem, "")


def find_name(name: str, known: Iterable[str]) -> str | None:
    return next((candidate for candidate in known if fold(candidate) == fold(name)), None)


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit} more" if len(listed) > limit else "")


def unique_names(named: Sequence[tuple[str, Path]]) -> list[str]:
    """Where dialogues share a name, each gets in front of it the folders that tell its file apart."""
    folders = defaultdict(list)
    for name, path in named:
        folders[fold(name)].append(path)
    shared = {name: shared_depth(*paths) for name, paths in folders.items()}
    names = []
    seen: Counter[str] = Counter()
    for name, path in named:
        longer = unicodedata.normalize("NFC", "-".join([*path.parent.parts[shared[fold(name)] :], name]))
        seen[fold(longer)] += 1
        names.append(longer if seen[fold(longer)] == 1 else f"{longer}-{seen[fold(longer)]}")
    return names
