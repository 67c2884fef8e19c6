"""JSON lines that tell what a recognizer heard and when the robot spoke."""

import json
from dataclasses import dataclass

from turn_models.runtime.errors import InputError

EVENTS = ("text", "robot_start", "robot_end")
MAX_LINE_CHARACTERS = 1_000_000
_MAX_TIME_S = 1e8
_EXAMPLE = 'A line looks like {"time_s": 3.4, "text": "to Kyoto", "final": false}.'


@dataclass(frozen=True, slots=True)
class TimedEvent:
    time_s: float
    event: str = "text"  # one of EVENTS; "text" is a recognizer's hypothesis
    text: str = ""
    final: bool = False
    speaker: str = ""


def parse_line(line: str, where: str, default_time_s: float | None = None) -> TimedEvent:
    """Read one line, which must not be blank. `where` names the file and the line in messages."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(f"{where}: the line has over {MAX_LINE_CHARACTERS:,} characters. {_EXAMPLE}")
    try:
        fields = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not JSON ({error}). {_EXAMPLE}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{where}: not a JSON object. {_EXAMPLE}")

    time_s, event, text = fields.get("time_s", default_time_s), fields.get("event", "text"), fields.get("text")
    final, speaker = fields.get("final") or False, fields.get("speaker")
    if isinstance(time_s, bool) or not isinstance(time_s, int | float) or not 0 <= time_s <= _MAX_TIME_S:
        raise InputError(f'{where}: "time_s" must be a number of seconds from the start of the audio. {_EXAMPLE}')
    if event not in EVENTS:
        raise InputError(f'{where}: "event" is {event!r}. Use one of: {", ".join(EVENTS)}.')
    if not isinstance(text, str) and (event == "text" or text is not None):
        raise InputError(f'{where}: "text" must be a string. {_EXAMPLE}')
    if not isinstance(final, bool):
        raise InputError(f'{where}: "final" must be true or false, with no quotes.')
    return TimedEvent(float(time_s), event, text or "", final, "" if speaker is None else str(speaker))
