"""The written dialogues that pretraining reads."""

import lzma
from pathlib import Path

Turn = tuple[str, str]  # speaker and text


def read_dialogues(path: Path) -> list[list[Turn]]:
    """A turn is a line, and a blank line ends a dialogue. Where no speaker is named, two take turns."""
    with lzma.open(path, "rt", encoding="utf-8") as file:
        blocks = [block.strip().splitlines() for block in file.read().split("\n\n")]
    return [[_turn(line, number) for number, line in enumerate(lines)] for lines in blocks if lines]


def _turn(line: str, number: int) -> Turn:
    speaker, _, text = line.rpartition("\t")
    return speaker or "AB"[number % 2], text.strip()
