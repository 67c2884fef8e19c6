"""Text in columns: CSV and TSV with a header, ELAN's export with or without one, and Audacity's labels."""

import re
from collections import defaultdict
from collections.abc import Callable

from turn_models.corpus.discovery.folders import unpacked
from turn_models.corpus.names import some
from turn_models.corpus.readers.annotation import Annotation, NoDialogueError, Source
from turn_models.corpus.readers.records import Columns, is_time_title, names_speakers, read_records, read_spans
from turn_models.corpus.readers.tables import MAX_TITLE_LINES, Row, Table, parse_table, split_lines
from turn_models.corpus.readers.tiers import Interval, Tier, add_tiers
from turn_models.corpus.readers.times import parse_time
from turn_models.runtime.errors import InputError

_TIME = r'"?\d[\d:.,]*(?:[eE][-+]?\d+)?"?'
_AUDACITY = re.compile(rf"{_TIME}\t{_TIME}(\t|$)")
_ELAN = re.compile(rf'[^\t]+\t([^\t]*\t)?{_TIME}\t{_TIME}\t|"[^"]+"([,;])"[^"]*"\2{_TIME}\2{_TIME}\2')
_NEEDED = "Give it the header speaker,start,end,text."


def read(source: Source) -> list[Annotation]:
    text = source.text()
    if table := parse_table(text, source.path, lambda keys: Columns.among(keys).timed):
        return _with_header(table, source)
    top = text[:100_000].split("\n")[:MAX_TITLE_LINES]
    # With no header to go by, a line that has columns is a row, however it looks, and only the others are titles.
    skip = next((number for number, line in enumerate(top) if re.search(r'\t.*\S|"[,;]"', line)), 0)
    for line in top:
        if _AUDACITY.match(line):
            return _audacity(list(split_lines(text, source.path, "\t", skip)), source)
        if found := _ELAN.match(line[:1000]):
            return _elan_export(list(split_lines(text, source.path, found[2] or "\t", skip)), source)
    # A table that was meant as an annotation is a mistake, where a list of participants is none.
    for number, line in enumerate([] if unpacked(source.path).suffix.lower() == ".txt" else top, 1):
        if len(re.findall(r"(?:^|[,;\t])\"?\d+[.,:]\d+", line[:1000])) >= 2:
            raise InputError(f"{source.path}, line {number}: no header above names a start and an end. {_NEEDED}")
    table = parse_table(text, source.path, lambda keys: {"speaker", "start"} <= set(Columns.among(keys).keys))
    if table and table.lines:
        raise InputError(f"{source.path}: there is no end column among {some(table.columns, 12)}. {_NEEDED}")
    raise NoDialogueError(f"{source.path}: no columns for a start and an end")


def _with_header(table: Table, source: Source) -> list[Annotation]:
    columns = Columns.among(table.columns)
    if not table.lines:
        raise NoDialogueError(f"{source.path}: the table has a header and no rows")
    if {"p_end", "wait_s"} & set(table.columns):
        raise NoDialogueError(f"{source.path}: a detector's scores")
    if "tier" in columns.keys:
        return _tiered(table, columns, source)
    if columns["start"].startswith("begin_time") and not {"speaker", "text"} & set(columns.keys):
        # ELAN's export with a column for each tier.
        tiers = [key for key in table.columns if key and not is_time_title(key) and not key.startswith("file")]
        rows = [
            Row(row.line, row.cells | {"tier": table.titles[key], "text": row[key]})
            for row in table.rows()
            for key in tiers
            if row[key]
        ]
        return _tiered(Table.of(rows), Columns(columns.keys | {"tier": "tier", "text": "text"}, columns.units), source)
    return read_records(table, columns, source)


def _tiered(table: Table, columns: Columns, source: Source) -> list[Annotation]:
    annotation = Annotation(source.path)
    table, starts_s, ends_s = read_spans(table, columns, source, annotation)
    cells = (table[columns[role]] for role in ("text", "tier", "speaker"))
    tiers = defaultdict(list)
    for line, start_s, end_s, text, name, who in zip(table.lines, starts_s, ends_s, *cells, strict=True):
        tiers[name, who].append(Interval(start_s, end_s, text, f"line {line}"))
    add_tiers(annotation, [Tier(name, intervals, who) for (name, who), intervals in tiers.items()], source)
    return [annotation]


def _elan_export(lines: list[tuple[int, list[str]]], source: Source) -> list[Annotation]:
    """Tier, participant, begin, end, duration and text, with each time in up to three notations."""
    sample = [cells for _, cells in lines[:200]]

    def mostly(holds: Callable[..., bool], *columns: int) -> bool:
        """A faulty row must not change how the others are read."""
        return sum(max(columns) < len(c) and holds(*(c[k] for k in columns)) for c in sample) > len(sample) / 2

    first = 1 if mostly(_is_time, 1) else 2
    if len({cells[1] for _, cells in lines if len(cells) > 1}) < len(lines) / 4:
        first = 2  # participants who are known by number
    notations = 1
    while notations < 3 and mostly(_same_time, first, first + notations):
        notations += 1
    after = first + 3 * notations
    if not mostly(_is_time, after - 1):
        after -= notations  # exported without durations
    places = {"tier": 0, "start": first, "end": first + notations, "text": after} | (
        {"speaker": 1} if first > 1 else {}
    )
    rows = [
        Row(line, {role: cells[place] for role, place in places.items() if place < len(cells)}) for line, cells in lines
    ]
    return _tiered(Table.of(rows), Columns({role: role for role in places}, {}), source)


def _is_time(cell: str) -> bool:
    return parse_time(cell) is not None


def _same_time(one: str, other: str) -> bool:
    time_s = parse_time(one)
    return time_s is not None and any(abs((parse_time(other, unit) or 0) - time_s) < 0.002 for unit in ("s", "ms"))


def _audacity(lines: list[tuple[int, list[str]]], source: Source) -> list[Annotation]:
    """A label is `SPEAKER: words`, a speaker's name or, in a file per speaker, the words."""
    titles = ("start", "end", "text")
    rows = [Row(line, dict(zip(titles, cells, strict=False))) for line, cells in lines if cells[0] != "\\"]
    prefixed = [re.fullmatch(r"(?s)([\w -]{1,30}?) ?[:：]\s*(.*)", row["text"]) for row in rows]
    columns = {title: title for title in titles}
    notes = []
    if all(len(cells) > 3 for _, cells in lines) and names_speakers([cells[2] for _, cells in lines], source.path):
        rows = [Row(line, {"start": c[0], "end": c[1], "speaker": c[2], "text": c[3]}) for line, c in lines]
    elif sum(map(bool, prefixed)) > len(rows) / 2:
        rows = [
            Row(row.line, row.cells | {"speaker": parts[1], "text": parts[2]}) if parts else row
            for row, parts in zip(rows, prefixed, strict=True)
        ]
    elif names_speakers([row["text"] for row in rows], source.path):
        rows = [Row(row.line, row.cells | {"speaker": row["text"], "text": ""}) for row in rows]
        notes.append(f"the labels {some(sorted({row['speaker'] for row in rows}))} were taken for speakers' names")
    annotations = read_records(Table.of(rows), Columns(columns | {"speaker": "speaker"}, {}), source)
    annotations[0].notes += notes
    return annotations
