"""Streams recordings through the real detector, VAD included, and finds what it did at each labelled pause.

Each speaker in turn is the user. The partner is announced as the robot, and the user's words arrive as in training.
The recorded people did not wait for this detector. So where the reply came first, the pause is judged by the
deadline that the detector had set, which is when it would have fired had the silence gone on.
"""

import math
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from turn_models.corpus.acoustics.audio import audio_info, read_spans, stream
from turn_models.corpus.acoustics.overlaps import hears_others
from turn_models.corpus.dialogue import LabelledDialogue, Pause
from turn_models.evaluation.report.figures import Replay
from turn_models.progress import progress
from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.errors import InputError
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.io.playback import play
from turn_models.runtime.io.timed_lines import TimedEvent
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import PAUSE_S

if TYPE_CHECKING:
    from turn_models.training.run import Run

_JUST_S = 1e-3


@dataclass
class _Silence:
    """A pause as the detector saw it."""

    start_s: float
    deadline_s: float
    broken_s: float = math.inf  # when it heard the user again
    fired: bool = False


def replay(
    pauses: Sequence[Pause], models: Sequence[StepModel], lag_s: float | None = None, adapt: bool = True
) -> Replay:
    """`models[i]` decides `pauses[i]`. Words are delayed by `lag_s`, or else by the lag that the model expects."""
    _check_audio(pauses)
    sides: dict[tuple[LabelledDialogue, str, StepModel], list[int]] = defaultdict(list)
    for number, (pause, model) in enumerate(zip(pauses, models, strict=True)):
        sides[pause.dialogue, pause.ipu.speaker, model].append(number)
    waits_s, strays = np.empty(len(pauses)), 0
    learned: dict[StepModel, dict[str, float]] = {}
    for (dialogue, user, model), numbers in progress(sides.items(), "Replaying", unit="recording"):
        rate = audio_info(dialogue.tracks[user].path).sample_rate
        # With an echo allowed for, the recorded reply would make a pause of any voice that is still going on.
        detector = TurnDetector(model, rate, adapt=adapt, echo=False, learned=learned.get(model))
        silences = _silences(hear(detector, dialogue, user, lag_s))
        learned[model] = detector.learned
        own = [ipu for ipu in dialogue.ipus if ipu.speaker == user]
        starts_s = [*(ipu.start_s for ipu in own), math.inf]
        # The dialogue's last words have no label, but a turn end after them is no mistake.
        explained = {id(each) for each in silences if each.broken_s > own[-1].end_s and own[-1] is dialogue.ipus[-1]}
        for number in numbers:
            pause = pauses[number]
            near = _near(pause, starts_s[bisect_right(starts_s, pause.ipu.start_s)], silences)
            waits_s[number] = _wait_s(pause, near)
            explained |= set(map(id, near))
        strays += sum(each.fired and id(each) not in explained for each in silences)
    return Replay(waits_s, max(model.info.policy.max_wait_s for model in models), strays)


def device_model(run: "Run") -> StepModel:
    """The run's exported file or, for a fold or a run that has none yet, the same conversion made in memory."""
    if (path := run.folder / "model.tflite").exists():
        return StepModel(path)
    from turn_models.exporting.convert import convert

    return StepModel(convert(run, run.heads[0], "dynamic", list))


def _check_audio(pauses: Iterable[Pause]) -> None:
    for pause in pauses:
        if pause.ipu.speaker not in pause.dialogue.tracks:
            raise InputError(
                f"--replay needs audio, and {pause.dialogue.name} has none for {pause.ipu.speaker}. "
                "Leave the flag out, or name a speaker who has audio as --user."
            )


def hear(detector: TurnDetector, dialogue: LabelledDialogue, user: str, lag_s: float | None = None) -> list[TurnEvent]:
    """All events of one side of a dialogue."""
    track, rate = dialogue.tracks[user], detector.sample_rate
    lines = script(dialogue, user, detector.info.inputs.recognizer_lag_s if lag_s is None else lag_s)
    blocks = stream(track, rate)
    if hears_others(dialogue, user, track):  # a reply on the user's channel would fill the very pause that is judged
        blocks = _without_partner(blocks, rate, dialogue, user)
    return list(play(detector, blocks, deque(lines)))


def script(dialogue: LabelledDialogue, user: str, lag_s: float) -> list[TimedEvent]:
    """What the robot's own program and its recognizer would have told the detector."""
    lines = [
        TimedEvent(each.time_s, "text", each.text, each.final) for each in dialogue.hypotheses if each.speaker == user
    ]
    for ipu in dialogue.ipus:
        if ipu.speaker != user:
            lines += [
                TimedEvent(ipu.start_s, "robot_start", ipu.text if dialogue.has_text else ""),
                TimedEvent(ipu.end_s, "robot_end"),
            ]
        elif dialogue.has_text and not dialogue.hypotheses:
            lines += [TimedEvent(row.end_s + lag_s, "text", row.text, True) for row in ipu.segments if row.text]
    return sorted(lines, key=lambda line: line.time_s)


def _without_partner(
    blocks: Iterable[np.ndarray], rate: int, dialogue: LabelledDialogue, user: str
) -> Iterator[np.ndarray]:
    spans = np.array([(ipu.start_s, ipu.end_s, ipu.speaker == user) for ipu in dialogue.ipus])
    spans[:, :2] += np.where(spans[:, 2:], 0, [-PAUSE_S / 2, PAUSE_S])
    spans = np.rint(spans[np.argsort(spans[:, 2], kind="stable")] * [rate, rate, 1]).astype(int)  # the user's win
    first, background = 0, _background(dialogue, user, rate)
    for block in blocks:
        kept = np.ones(len(block), bool)
        for start, stop, by_user in spans[(spans[:, 1] > first) & (spans[:, 0] < first + len(block))]:
            kept[max(start - first, 0) : stop - first] = by_user
        yield np.where(kept, block, background.take(first + np.arange(len(block)), mode="wrap"))
        first += len(block)


def _background(dialogue: LabelledDialogue, user: str, rate: int) -> np.ndarray:
    """What the user's microphone hears while neither speaks. Silence in its place would hide noise and other voices."""
    ends_s = accumulate((ipu.end_s for ipu in dialogue.ipus), max)
    gaps = [(end_s + 2 * PAUSE_S, ipu.start_s - PAUSE_S) for end_s, ipu in zip(ends_s, dialogue.ipus[1:], strict=False)]
    spans = [(start_s, min(stop_s, start_s + 2)) for start_s, stop_s in gaps if stop_s > start_s][:20]
    return np.concatenate([np.zeros(1, np.float32), *read_spans(dialogue.tracks[user], spans, rate)])


def _silences(events: Iterable[TurnEvent]) -> list[_Silence]:
    silences: list[_Silence] = []
    for event in events:
        if event.event == "pause":
            silences.append(_Silence(event.boundary_s, math.inf))
        if event.wait_s is not None:
            if event.time_s <= silences[-1].deadline_s:  # else it had only been held back, as the partner spoke
                silences[-1].deadline_s = event.boundary_s + event.wait_s
            silences[-1].fired = event.event == "turn_end"
        elif event.event == "turn_dropped" and abs(event.time_s - silences[-1].deadline_s) < _JUST_S:
            silences.pop()  # it was not taken for speech
        elif silences and event.event in ("speech_start", "speech_resumed"):
            silences[-1].broken_s = min(silences[-1].broken_s, event.time_s)
    return silences


def _near(pause: Pause, next_start_s: float, silences: list[_Silence]) -> list[_Silence]:
    """The detector's pauses that overlap this one. A breath or a noise can make them several."""
    ipu = pause.ipu
    first = bisect_right(silences, ipu.end_s, key=lambda each: each.broken_s)
    last = bisect_right(silences, next_start_s, key=lambda each: each.start_s)
    reply_s = ipu.end_s + max(pause.gap_s, 0)
    near = [each for each in silences[first:last] if each.start_s > ipu.start_s]
    return near[:1] + [each for each in near[1:] if each.start_s < reply_s]


def _wait_s(pause: Pause, near: list[_Silence]) -> float:
    for silence in near:
        wait_s = max(silence.deadline_s - pause.ipu.end_s, 0.0)
        if silence.deadline_s < silence.broken_s:
            # Firing just after the user went on, before the VAD could tell, is a cut-in too.
            return wait_s if pause.is_end else min(wait_s, pause.gap_s - _JUST_S)
        if pause.is_end and silence is near[-1]:
            return wait_s
    return math.inf
