"""Finds the files that are one speaker's side each of the same dialogue, by their names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from turn_models.corpus.discovery.folders import unpacked
from turn_models.corpus.names import fold, split_speaker

MAX_SIDES = 8
_ROLE = re.compile(
    r"[a-d]|[lr]|left|right|(?:speaker|spk|ch|channel|mic)[ _-]?\w{1,2}|user|robot|system|human|agent|caller|customer|"
    r"client|operator|assistant|doctor|patient|interviewer|interviewee|teacher|student|host|guest|ユーザー?|ロボット"
)


def is_role(name: str) -> bool:
    """Whether a name is plainly a speaker's, where `monday` or `alice` might be a recording's."""
    return bool(_ROLE.fullmatch(fold(name)))


# Each gives the dialogue's folder and name, and the speaker, or nothing if the path is not of that form.
Side = tuple[Path, str, str] | None


def _speaker_first(path: Path) -> Side:
    parts = re.fullmatch(r"([^-_. ]{2,})[-_. ](.+)", path.stem)
    if parts and is_role(parts[1]) and not is_role(split_speaker(path.stem)[1]):
        return path.parent, parts[2], parts[1]
    return None


def _speaker_last(path: Path) -> Side:
    if numbered := re.fullmatch(r"(?i)(.+)[-_. ]((?:speaker|spk|channel)[_-]\w{1,2})", path.stem):
        return path.parent, numbered[1], numbered[2]
    name, speaker = split_speaker(path.stem)
    # call_1 and call_2 are two calls.
    return (path.parent, name, speaker) if speaker and not speaker.isdigit() else None


def _speaker_alone(path: Path) -> Side:
    return (path.parent, path.parent.name, path.stem) if is_role(path.stem) else None


def _speaker_folder(path: Path) -> Side:
    numbered = re.search(r"\d", path.parent.name) and not is_role(path.parent.name)
    return None if numbered else (path.parent.parent, path.stem, path.parent.name)


_FORMS: list[Callable[[Path], Side]] = [_speaker_alone, _speaker_first, _speaker_last, _speaker_folder]


def group_sides(paths: Iterable[Path]) -> list[tuple[str, dict[str, Path]]]:
    """Each dialogue's name with its files by speaker. Files that have no partner are left out."""
    remaining = dict.fromkeys(paths)
    groups = []
    for form in _FORMS:
        found: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
        names: dict[tuple[Path, str], str] = {}
        for path in remaining:
            if side := form(unpacked(path)):
                folder, name, speaker = side
                names.setdefault((folder, fold(name)), name)
                found[folder, fold(name)].setdefault(speaker, path)
        for key, sides in found.items():
            if 2 <= len(sides) <= MAX_SIDES:
                groups.append((names[key], sides))
                for path in sides.values():
                    del remaining[path]
    return groups
