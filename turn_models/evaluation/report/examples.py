"""A detector's worst moments, with their words and sound."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile

from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.dialogue import Ipu, Pause
from turn_models.evaluation.scored import Scored, outcomes_of
from turn_models.metrics.latency import score_waits

SHOWN = 10
_SAMPLE_RATE = 16_000
_BEFORE_S, _AFTER_S, _LONGEST_GAP_S = 4.0, 1.2, 5.0
_CHARACTERS = 160


@dataclass(frozen=True)
class Example:
    dialogue: str
    speaker: str
    end_s: float
    gap_s: float
    p_end: float
    wait_s: float
    before: str
    words: str
    after: str
    mp3: bytes | None


def worst_moments(scored: Scored, with_audio: bool) -> tuple[list[Example], list[Example]]:
    """The soonest cut-ins and the slowest answers."""
    outcomes, p_end, waits_s = outcomes_of(scored.pauses), scored.scores.p_end, scored.waits_s
    cut_in = np.zeros(len(outcomes), bool)
    cut_in[~outcomes.is_end] = score_waits(waits_s, outcomes)[0]
    soonest = np.lexsort((-p_end, waits_s))

    def examples(order: np.ndarray) -> list[Example]:
        return [_example(scored.pauses[i], float(p_end[i]), float(waits_s[i]), with_audio) for i in order[:SHOWN]]

    return examples(soonest[cut_in[soonest]]), examples(soonest[outcomes.is_end[soonest]][::-1])


def _example(pause: Pause, p_end: float, wait_s: float, with_audio: bool) -> Example:
    ipu, ipus, dialogue = pause.ipu, pause.dialogue.ipus, pause.dialogue
    following = (each for each in ipus[pause.index + 1 :] if (each.speaker != ipu.speaker) == pause.is_end)
    after = next((each for each in following if not (pause.is_end and each.backchannel)), None)
    return Example(
        dialogue=dialogue.name,
        speaker=ipu.speaker,
        end_s=ipu.end_s,
        gap_s=pause.gap_s,
        p_end=p_end,
        wait_s=wait_s,
        before=_quoted(ipus[pause.index - 1], ipu.speaker, ending=True) if pause.index else "",
        words=_quoted(ipu, ipu.speaker, ending=True) or f"({ipu.end_s - ipu.start_s:.1f} s of speech)",
        after=_quoted(after, ipu.speaker, ending=False) if after else "",
        mp3=_clip(pause, wait_s) if with_audio and ipu.speaker in dialogue.tracks else None,
    )


def _quoted(ipu: Ipu, speaker: str, ending: bool) -> str:
    """The words nearest to the pause, in brackets if they are not `speaker`'s."""
    text = ipu.text
    if len(text) > _CHARACTERS:
        text = f"…{text[-_CHARACTERS:]}" if ending else f"{text[:_CHARACTERS]}…"
    return f"[{ipu.speaker}: {text}]" if text and ipu.speaker != speaker else text


def _clip(pause: Pause, wait_s: float) -> bytes:
    """Both speakers around the pause, with a beep where the detector takes the turn."""
    end_s = pause.ipu.end_s
    start_s, stop_s = max(0.0, end_s - _BEFORE_S), end_s + max(min(pause.gap_s, _LONGEST_GAP_S), wait_s) + _AFTER_S
    tracks = dict.fromkeys(pause.dialogue.tracks.values())
    samples = np.sum([read_span(track, start_s, stop_s, _SAMPLE_RATE) for track in tracks], axis=0)
    samples *= 0.7 / max(np.abs(samples).max(), 0.02)
    beep = 0.25 * np.hanning(2000) * np.sin(2 * np.pi * 1000 / _SAMPLE_RATE * np.arange(2000))
    samples[round((end_s + wait_s - start_s) * _SAMPLE_RATE) :][: len(beep)] += beep
    content = io.BytesIO()
    soundfile.write(content, samples, _SAMPLE_RATE, format="MP3")
    return content.getvalue()
