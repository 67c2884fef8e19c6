"""Tables as spreadsheets save and open them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, repeat
from pathlib import Path

from turn_models import files
from turn_models.corpus.readers.documents import read_text
from turn_models.runtime.errors import InputError

SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 50
_MOST_KEYS = 100  # of JSON objects, which may each have keys of their own
YES = ("1", "1.0", "true", "yes", "y", "x", "はい", "○")
NO = ("", "0", "0.0", "false", "no", "n", "いいえ")
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_GUARD = re.compile(r"'(?<!\w')[\s=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # by column_key, stripped; every column of the header is present

    def __getitem__(self, column: str) -> str:
        """The cell, or "" where the table has no such column."""
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    """Cells by column, which for a large table is several times quicker than by row."""

    lines: Sequence[int]
    columns: Mapping[str, Sequence[str]]  # by column_key, stripped
    titles: Mapping[str, str] = field(default_factory=dict)  # by column_key, as the header spells them
    noun: str = "line"  # what `lines` count

    @classmethod
    def of(cls, rows: Sequence[Row], noun: str = "line") -> "Table":
        keys = [key for key, _ in Counter(key for row in rows for key in row.cells).most_common(_MOST_KEYS)]
        return cls([row.line for row in rows], {key: [row[key] for row in rows] for key in keys}, noun=noun)

    def __getitem__(self, column: str) -> Sequence[str]:
        """The cells, all empty where the table has no such column."""
        return self.columns.get(column) or [""] * len(self.lines)

    def part(self, places: Sequence[int]) -> "Table":
        columns = {key: [cells[place] for place in places] for key, cells in self.columns.items()}
        return Table([self.lines[place] for place in places], columns, self.titles, self.noun)

    def rows(self) -> list[Row]:
        cells = zip(self.lines, *self.columns.values(), strict=True)
        return [Row(line, dict(zip(self.columns, own, strict=True))) for line, *own in cells]


@lru_cache(maxsize=1024)
def column_key(title: str) -> str:
    """`Start Time (ms)` and `startTimeMs` both give `start_time_ms`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", title))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def read_table(path: Path, required: Sequence[str] = (), encoding: str | None = None) -> list[Row]:
    """The rows under the first line that has the `required` columns, whatever the separator, but for empty ones."""
    table = parse_table(read_text(path, encoding), path, lambda keys: set(required) <= set(keys))
    if table is None:
        raise InputError(f"{path}: found no header with the columns {', '.join(required)}. Add it as the first line.")
    return table.rows()


def parse_table(text: str, path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """None if no line near the top is a header."""
    header = find_header(text, is_header)
    return _table(text, path, *header) if header else None


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, list[str], int] | None:
    """The separator, the titles and the line of the first row whose column keys satisfy `is_header`."""
    for number, line in enumerate(text[:200_000].split("\n")[:MAX_TITLE_LINES], 1):
        splits = {mark: next(csv.reader([line[:20_000]], delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS}
        separator = max(splits, key=lambda mark: len(splits[mark]))
        keys = [column_key(title) for title in splits[separator]]
        if any(keys) and keys != ["sep"] and is_header(keys):
            return separator, splits[separator], number
    return None


def _table(text: str, path: Path, separator: str, header: list[str], header_line: int) -> Table:
    keys, titles = [column_key(title) for title in header], [title.strip() for title in header]
    if repeated := [key for key, count in Counter(keys).items() if key and count > 1]:
        raise InputError(f"{path}, line {header_line}: two columns are named {repeated[0]}. Rename or delete one.")
    if plain := _plain_columns(text, separator, titles, header_line):
        numbers = range(header_line + 1, header_line + 1 + len(plain[0]))
        return Table(numbers, dict(zip(keys, plain, strict=True)), dict(zip(keys, titles, strict=True)))
    lines, rows = [], []
    for line, cells in split_lines(text, path, separator, header_line):
        if len(cells) != len(keys):
            if any(cells[len(keys) :]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {len(keys)}. "
                    f"Put quotes around a cell that holds {separator!r}."
                )
            cells = (cells + [""] * len(keys))[: len(keys)]
        if cells != titles:  # tables that were joined end to end repeat their header
            lines.append(line)
            rows.append(cells)
    columns = {key: [cells[place] for cells in rows] for place, key in enumerate(keys)}
    return Table(lines, columns, dict(zip(keys, titles, strict=True)))


def _plain_columns(text: str, separator: str, titles: list[str], skip: int) -> list[list[str]] | None:
    """The columns of a table with no quotes and no odd rows, as programs write it. This is much quicker than csv."""
    lines = text.rstrip("\n").split("\n")[skip:]
    if '"' in text or _GUARD.search(text) or set(map(str.count, lines, repeat(separator))) != {len(titles) - 1}:
        return None
    cells = list(map(str.strip, separator.join(lines).split(separator)))
    columns = [cells[place :: len(titles)] for place in range(len(titles))]
    return columns if {"", titles[0]}.isdisjoint(columns[0]) else None


def split_lines(text: str, path: Path, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not empty."""
    # Tools that write tabs seldom quote, so there a quotation mark that is left open is part of the text.
    bare = separator == "\t" and re.search(r'(?m)(?:^|\t)"(?!(?:[^"\t]|"")*+" *(?:\t|$))', text)
    reader = csv.reader(
        islice(io.StringIO(text), skip, None),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
    )
    line, guarded = skip + 1, _GUARD.search(text)
    try:
        for cells in reader:
            last = skip + reader.line_num
            if last > line and any(_swallows_rows(cell, separator, len(cells)) for cell in cells):
                raise csv.Error("a quoted cell runs on over the next rows")
            cells = [*map(str.strip, cells)]
            if guarded:
                cells = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]
            if any(cells):
                yield line, cells
            line = last + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Close the quotation mark, or remove it.") from None


def _swallows_rows(cell: str, separator: str, columns: int) -> bool:
    return any(line.count(separator) >= max(columns - 1, 1) and re.search(r"\d", line) for line in cell.split("\n")[1:])


def parse_number(cell: str) -> float | None:
    """A finite number with a decimal point or comma, or None."""
    plain = unicodedata.normalize("NFKC", cell).strip().replace(",", ".").replace("−", "-")
    return float(plain) if _NUMBER.fullmatch(plain) and math.isfinite(float(plain)) else None


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading ', which read_table removes."""
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(map(_guarded, header))
    writer.writerows(map(_guarded, row) for row in rows)
    files.write_text(path, content.getvalue())


def _guarded(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", "\n")
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
