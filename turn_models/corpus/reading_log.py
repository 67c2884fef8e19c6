"""What reading a corpus has to tell the user, gathered so that it is all said at once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from turn_models.corpus.names import some
from turn_models.runtime.errors import InputError


def describe_note(remark: str, about: Collection[str]) -> str:
    return f"{some(about, 5)}: {remark}." if about else f"{remark}."


class ReadingLog:
    def __init__(self) -> None:
        self.problems: list[str] = []  # each stops training
        self.left_out: Counter[str] = Counter()
        self.remarks: dict[str, dict[str, None]] = defaultdict(dict)  # to the files or dialogues that each is about

    def note(self, remark: str, *about: object) -> None:
        self.remarks[remark].update(dict.fromkeys(map(str, about)))

    def notes(self) -> list[str]:
        return [describe_note(remark, about) for remark, about in self.remarks.items()]

    @contextmanager
    def collecting(self, where: str = "") -> Iterator[None]:
        """Record a user's mistake in the block and go on after it."""
        try:
            yield
        except (InputError, OSError) as error:
            self.problems.append(f"{where}: {error}" if where else str(error))
