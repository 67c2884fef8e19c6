"""What a detector tells its caller."""

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np

Kind = Literal[
    "speech_start",  # the user began a turn. Exactly one `turn_end` or `turn_dropped` will close it
    "pause",  # the user has been silent for 200 ms
    "revised",  # new text has changed the model's view of that pause
    "likely_end",  # the turn will end soon unless the user goes on, so an answer can be prepared
    "speech_resumed",  # the user went on before the turn had ended
    "turn_end",  # the robot should speak now
    "turn_dropped",  # the turn needs no answer: it was not speech, or the robot spoke first
    "cut_in",  # the user went on just after a `turn_end`
    "overlap",  # the user began while the robot spoke. One of the next two will follow
    "backchannel",  # the robot may go on
    "barge_in",  # the robot should stop, and the user has the turn
]


@dataclass(frozen=True, slots=True)
class TurnEvent:
    """Times are seconds of audio since the detector was made or reset."""

    event: Kind
    time_s: float  # when the detector knew
    boundary_s: float  # when the speech really began or stopped
    p_end: float | None = None  # at `time_s`
    wait_s: float | None = None  # from `boundary_s` to the turn end, unless something is heard first
    # The logit of p_end should the silence go on: one value, or one for each of `policy.TIMES_S`.
    forecast: "np.ndarray | None" = field(default=None, repr=False, compare=False)

    def to_json(self) -> str:
        numbers = {name: getattr(self, name) for name in ("time_s", "p_end", "boundary_s", "wait_s")}
        return json.dumps({"event": self.event} | {name: round(x, 3) for name, x in numbers.items() if x is not None})
