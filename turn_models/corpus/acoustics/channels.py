"""Checking that each speaker's annotation matches the energy on their channel.

A few glimpses of the audio, at the edges of IPUs, clear most dialogues. The rest are looked at closely.
"""

import hashlib
import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from turn_models.corpus.acoustics.audio import audio_info, read_together
from turn_models.corpus.acoustics.remembered import remembered
from turn_models.corpus.dialogue import Dialogue, Track

_STEP_S = 0.05
_RATE = 8000
_PAST_END_S = 1.0  # annotation may run this far past the audio
_EDGE_STEPS = 6  # a glimpse reaches this far to each side of an edge
_GLIMPSES = 6  # for each channel
_CLEAR_DB = 8.0
_WINDOW_STEPS, _WINDOWS = 400, 15  # the close look reads up to 15 windows of 20 s
_LEAST_STEPS = 20  # with under a second of speech or of silence, there is nothing to go by
_LONGEST_OFFSET_S = 120.0
_OFFSET_S = 0.3  # recognizers and annotators may be off by less than this
_HEARD_DB = 2.0
_STRAY = 0.3
_GOOD_FIT, _BETTER_FIT = 0.35, 0.04  # shares of the level's variance that the annotation explains


def check_channels(dialogue: Dialogue) -> list[str]:
    """Problems that would spoil training, each with its remedy."""
    speakers = [speaker for speaker in dialogue.speakers if speaker in dialogue.tracks]
    if not speakers:
        return []
    if problems := _check_lengths(dialogue, speakers):
        return problems
    tracks = list(dict.fromkeys(dialogue.tracks[speaker] for speaker in speakers))
    speech = _speech(dialogue, tracks)
    question = ["edges", hashlib.sha256(speech.data).hexdigest()]
    if remembered(question, tracks, lambda: bool(_clear_at_edges(tracks, speech))):
        return []

    steps, levels_db = _sampled_levels(tracks, speech)
    names = [" and ".join(speaker for speaker in speakers if dialogue.tracks[speaker] == track) for track in tracks]
    fits = [_Fit.of(level_db, steps, speech, row) for row, level_db in enumerate(levels_db)]
    problems = [fit.problem(name, track) if fit else "" for fit, name, track in zip(fits, names, tracks, strict=True)]
    for one, other in combinations(range(len(tracks)), 2):
        first, second = fits[one], fits[other]
        if first and second and first.is_swapped_with(second):
            problems[other] = ""
            problems[one] = (
                f"{names[one]} is heard on {_place(tracks[other])} and {names[other]} on {_place(tracks[one])}, so the "
                "channels look swapped. Name the speaker on each channel, or each speaker's file, in a manifest."
            )
    return list(filter(None, problems))


def _place(track: Track) -> str:
    return f"channel {track.channel + 1} of {track.path}" if audio_info(track.path).channels > 1 else str(track.path)


def _check_lengths(dialogue: Dialogue, speakers: list[str]) -> list[str]:
    lengths_s = {path: audio_info(path).duration_s for path in {dialogue.tracks[speaker].path for speaker in speakers}}
    usual_s = np.percentile([segment.end_s - segment.start_s for segment in dialogue.segments], 75)
    if usual_s < _STEP_S:
        return [f"Most rows last under {usual_s:.2g} s, so the time unit looks wrong. Give --time_unit=s or ms."]
    problems = []
    for speaker in speakers:
        track = dialogue.tracks[speaker]
        end_s = track.offset_s + lengths_s[track.path]
        last_s = max(segment.end_s for segment in dialogue.segments if segment.speaker == speaker)
        if last_s > end_s + _PAST_END_S:
            unit = "The time unit looks wrong: if it is milliseconds, give --time_unit=ms."
            remedy = unit if last_s > 20 * end_s > 0 else "Check that it is the right recording, and complete."
            problems.append(
                f"{speaker} speaks until {last_s:.1f} s, past the end of the audio: "
                f"{track.path} ends at {end_s:.1f} s. {remedy}"
            )
    return problems


def _speech(dialogue: Dialogue, tracks: list[Track]) -> np.ndarray:
    """bool[tracks + 1, steps] When each track's speakers talk. The last row is for those without audio."""
    rows = {speaker: tracks.index(track) for speaker, track in dialogue.tracks.items() if track in tracks}
    end_s = max(segment.end_s for segment in dialogue.segments if segment.speaker in rows)
    speech = np.zeros((len(tracks) + 1, math.ceil(end_s / _STEP_S) + _LEAST_STEPS), bool)
    spans = np.rint(np.array([(segment.start_s, segment.end_s) for segment in dialogue.segments]) / _STEP_S)
    for segment, (start, stop) in zip(dialogue.segments, spans.clip(0).astype(int).tolist(), strict=True):
        speech[rows.get(segment.speaker, -1), start:stop] = True
    return speech


def _levels(tracks: list[Track], spans: list[tuple[int, int]]) -> list[np.ndarray]:
    """For each span of steps, the decibels as [tracks, steps]."""
    read = read_together(tracks, [(start * _STEP_S, stop * _STEP_S) for start, stop in spans], _RATE)
    size = round(_STEP_S * _RATE)
    return [10 * np.log10(samples.reshape(len(tracks), -1, size).var(axis=2) + 1e-10) for samples in read]


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def _clear_at_edges(tracks: list[Track], speech: np.ndarray) -> bool:
    """Whether sound starts and stops with the annotation, from first to last, and most of all on the right channel."""
    reach = _EDGE_STEPS
    talkers = np.concatenate([[0], np.cumsum(speech.sum(axis=0))])
    glimpses = []
    for row in range(len(tracks)):
        for change in (1, -1):
            edges = np.flatnonzero(np.diff(speech[row].astype(int)) == change) + 1
            edges = edges[(edges >= reach) & (edges + reach <= speech.shape[1])]
            inside, outside = (np.abs(talkers[edges + side * reach] - talkers[edges]) for side in (change, -change))
            edges = edges[(inside == reach) & (outside == 0)]
            if len(edges) < 2:
                return False
            glimpses += [(int(edge), row, change) for edge in _spread(edges, _GLIMPSES // 2)]
    glimpses.sort()
    loudness_db = np.zeros((len(tracks), len(tracks)))  # [speaker, channel], summed over glimpses
    unclear = np.zeros(len(tracks))
    spans = [(edge - reach, edge + reach) for edge, _, _ in glimpses]
    for (_, row, change), levels_db in zip(glimpses, _levels(tracks, spans), strict=True):
        outside, inside = np.split(levels_db[:, ::change], 2, axis=1)
        unclear[row] += (
            inside[row].max() < np.median(outside[row]) + _CLEAR_DB or inside[row].max() < outside[row].max()
        )
        loudness_db[row] += inside.max(axis=1) / sum(glimpse[1] == row for glimpse in glimpses)
    lead_db = loudness_db.diagonal()[:, None] - loudness_db
    return unclear.max() <= 1 and bool(((lead_db + lead_db.T)[~np.eye(len(tracks), dtype=bool)] > _CLEAR_DB).all())


def _sampled_levels(tracks: list[Track], speech: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Steps from all over the annotated stretch, and each track's decibels at them."""
    first, total = max(0, int(speech.any(axis=0).argmax()) - _LEAST_STEPS), speech.shape[1]
    starts = _spread(np.arange(first, total, _WINDOW_STEPS), _WINDOWS)
    spans = [(int(start), min(int(start) + _WINDOW_STEPS, total)) for start in starts]
    return np.concatenate([np.arange(*span) for span in spans]), np.concatenate(_levels(tracks, spans), axis=1)


@dataclass(frozen=True)
class _Fit:
    """A regression of one channel's level on who is talking. It allows for the others being heard there too."""

    row: int
    rises_db: np.ndarray  # while each row of the speech talks
    explained: float
    stands_out: bool  # the channel is loud far more often in its speakers' speech than when nobody talks
    offset_s: float  # how much later the audio is than the annotation, where they fit best
    explained_at_offset: float

    @classmethod
    def of(cls, level_db: np.ndarray, steps: np.ndarray, speech: np.ndarray, row: int) -> "_Fit | None":
        if not _LEAST_STEPS <= speech[row, steps].sum() <= len(steps) - _LEAST_STEPS:
            return None
        # A line that is muted now and then, or hisses, must not outweigh the speech.
        level_db = np.maximum(level_db, np.percentile(level_db, 99) - 40)
        level_db = level_db - level_db.mean()
        reach = round(_LONGEST_OFFSET_S / _STEP_S)
        size = 1 << (speech.shape[1] + reach).bit_length()
        timeline = np.zeros(size)
        timeline[steps] = level_db
        lags = np.arange(-reach, reach + 1)
        overlap = np.fft.irfft(np.fft.rfft(timeline) * np.fft.rfft(speech[row], size).conj())[lags]
        lag = int(lags[overlap.argmax()])
        rises_db, explained = _regress(level_db, speech[:, steps])
        shifted = np.pad(speech, ((0, 0), (reach, reach)))[:, steps - lag + reach]
        loud = level_db > np.percentile(level_db, [5, 95]).mean()
        own, nobody = loud[speech[row, steps]], loud[~speech[:, steps].any(axis=0)]
        stands_out = own.any() and (len(nobody) < _LEAST_STEPS or nobody.mean() < _STRAY * own.mean())
        return cls(row, rises_db, explained, bool(stands_out), lag * _STEP_S, _regress(level_db, shifted)[1])

    @property
    def is_offset(self) -> bool:
        fits_better = self.explained_at_offset > max(_GOOD_FIT, self.explained + _BETTER_FIT)
        return fits_better and abs(self.offset_s) > _OFFSET_S - _STEP_S / 2

    @property
    def matches(self) -> bool:
        # Generous annotation explains little of the level, but it still leaves only quiet outside.
        rises = self.rises_db[self.row] > _HEARD_DB
        return (rises and self.explained > _GOOD_FIT) or (self.stands_out and (rises or self.explained < _GOOD_FIT))

    def is_swapped_with(self, other: "_Fit") -> bool:
        # Summed over both channels, the microphones' gains and the speakers' loudness cancel.
        lead_db = sum(one.rises_db[one.row] - one.rises_db[two.row] for one, two in ((self, other), (other, self)))
        plain = max(self.explained, other.explained) > _GOOD_FIT or (self.matches and other.matches)
        return lead_db < -2 * _HEARD_DB and plain and not (self.is_offset or other.is_offset)

    def problem(self, name: str, track: Track) -> str:
        if self.is_offset:
            return (
                f"{name} is heard on {_place(track)} about {abs(self.offset_s):.1f} s "
                f"{'later' if self.offset_s > 0 else 'earlier'} than annotated. "
                "Remove the offset by shifting the times, or by cutting the audio to the same start."
            )
        if not self.matches:
            return (
                f"The annotation of {name} does not match the sound on {_place(track)}. Check that it is the right "
                "recording and channel, that the channel is not silent, and the time unit and offset."
            )
        return ""


def _regress(level_db: np.ndarray, speech: np.ndarray) -> tuple[np.ndarray, float]:
    talking = speech.T - speech.mean(axis=1)
    rises_db = np.linalg.lstsq(talking, level_db)[0]
    return rises_db, float((talking @ rises_db).var() / (level_db.var() + 1e-9))
