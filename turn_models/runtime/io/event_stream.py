"""Reads `detect --events`: a file at once, or a pipe as its lines come."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from turn_models.runtime.errors import InputError
from turn_models.runtime.io.timed_lines import MAX_LINE_CHARACTERS, TimedEvent, parse_line

_log = logging.getLogger(__name__)


def read_lines(path: Path, speaker: str | None, live: bool) -> deque[TimedEvent]:
    """With `live` audio, a pipe is read in the background, so that the audio never waits for it."""
    if str(path) != "-" and not path.exists():
        raise InputError(f"There is no file or pipe at {path}, which --events names.")
    if live and not path.is_file():
        coming: deque[TimedEvent] = deque()
        threading.Thread(target=lambda: coming.extend(_of(speaker, _parsed(path, True))), daemon=True).start()
        return coming
    lines = sorted(_parsed(path, False), key=lambda line: line.time_s)
    speakers = sorted({line.speaker for line in lines if line.event == "text" and line.speaker})
    if len(speakers) > 1 if speaker is None else speakers and speaker.casefold() not in map(str.casefold, speakers):
        raise InputError(f"{path} has text from {', '.join(speakers[:5])}. Name the one to listen to as --user.")
    return deque(_of(speaker, lines))


def _of(speaker: str | None, lines: Iterable[TimedEvent]) -> Iterator[TimedEvent]:
    for line in lines:
        if line.event != "text" or not speaker or line.speaker.casefold() in ("", speaker.casefold()):
            yield line


def _parsed(path: Path, live: bool) -> Iterator[TimedEvent]:
    # A stream of its own, since Python cannot exit while another thread reads `sys.stdin`.
    source = sys.stdin.fileno() if str(path) == "-" else path
    with open(source, encoding="utf-8", errors="replace") as file:  # noqa: PTH123
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            where = f"{path}, line {number}"
            try:
                if "\ufffd" in line or "\0" in line:
                    raise InputError(f"{where}: not UTF-8. Save the events in that encoding.")
                if line.strip("\ufeff \t\n"):
                    yield parse_line(line, where, 0.0 if live else None)
            except InputError as error:
                if not live:
                    raise
                _log.warning("%s The line is left out.", error)
