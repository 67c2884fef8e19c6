"""The wait policy: from a model's view of a pause to the moment at which the robot takes the turn."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from turn_models.runtime.errors import InputError

PAUSE_S = 0.2  # silence shorter than this is not a pause
TIMES_S = np.geomspace(PAUSE_S, 20.0, 64)  # times into a pause at which a scorer gives p_end
LEVELS = np.linspace(-12.0, 20.0, 641)  # the settings over which a policy is swept
_SUREST = 1e-7


def logit(p: Any) -> np.ndarray:
    clipped = np.minimum(np.maximum(np.asarray(p, np.float64), _SUREST), 1 - _SUREST)  # np.clip is slower
    return np.log(clipped / (1 - clipped))


def sigmoid(logits: Any) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * np.asarray(logits, np.float64))


@dataclass(frozen=True)
class Scores:
    """What a scorer said about some pauses.

    A row is one opinion. A pause has a further row each time that a late word revises it. Rows are in order of
    pause, then of time, and every pause has one that starts at `PAUSE_S`.
    """

    pause: np.ndarray  # [rows] index of the pause
    from_s: np.ndarray  # [rows] time into the pause from which the row holds
    logits: np.ndarray  # [rows, 1] if constant, or [rows, len(TIMES_S)]: p_end should the silence last that long

    @classmethod
    def constant(cls, p_end: Any) -> "Scores":
        logits = logit(p_end).reshape(-1, 1)
        return cls(np.arange(len(logits)), np.full(len(logits), PAUSE_S), logits)

    @classmethod
    def concatenate(cls, parts: "list[Scores]") -> "Scores":
        offsets = np.cumsum([0, *map(len, parts[:-1])])
        return cls(
            np.concatenate([part.pause + offset for part, offset in zip(parts, offsets, strict=True)]),
            np.concatenate([part.from_s for part in parts]),
            np.concatenate([part.logits for part in parts]),
        )

    def __len__(self) -> int:
        return int(self.pause[-1]) + 1 if len(self.pause) else 0

    @cached_property
    def first_rows(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.pause, prepend=-1))

    @cached_property
    def last_rows(self) -> np.ndarray:
        return np.append(self.first_rows[1:], len(self.pause)) - 1

    @property
    def p_end(self) -> np.ndarray:
        """[pauses] The score 200 ms into each pause."""
        return sigmoid(self.logits[self.first_rows, 0])

    def select(self, keep: np.ndarray) -> "Scores":
        """The pauses where the boolean array `keep` is true."""
        return self.take(np.flatnonzero(keep))

    def take(self, pauses: np.ndarray) -> "Scores":
        """These pauses, in this order. None may be named twice."""
        places = np.full(len(self), -1)
        places[pauses] = np.arange(len(pauses))
        rows = np.flatnonzero(places[self.pause] >= 0)
        rows = rows[np.argsort(places[self.pause[rows]], kind="stable")]
        return Scores(places[self.pause[rows]], self.from_s[rows], self.logits[rows])


class Policy(Protocol):
    """Any rule that turns scores into waits. A higher level never waits less, and `level` is the one in use."""

    @property
    def level(self) -> float: ...

    @property
    def min_wait_s(self) -> float: ...

    def sweep(self, scores: Scores, levels: np.ndarray) -> np.ndarray:
        """[pauses, levels] The wait in seconds."""


@dataclass(frozen=True)
class WaitPolicy:
    """Takes the turn at the first time `t` at which `logit(p_end(t)) + drift(t)` reaches `level`."""

    drift: tuple[float, ...]  # at TIMES_S
    level: float = 0.0
    min_wait_s: float = PAUSE_S
    max_wait_s: float = float(TIMES_S[-1])
    operating_points: tuple[tuple[float, float], ...] = ()  # (cut-in rate, level), chosen on validation
    cut_in: float = 0.1  # the rate for which `level` was chosen

    @classmethod
    def fsttm(cls, mean_hold_s: float, **fields: Any) -> "WaitPolicy":
        """The finite-state turn-taking machine. `p t >= (1 - p) exp(-t / mu) Cg` in logs, so `level` is log Cg."""
        return cls(tuple((TIMES_S / mean_hold_s + np.log(TIMES_S)).tolist()), **fields)

    @classmethod
    def forecast(cls, **fields: Any) -> "WaitPolicy":
        """For a scorer that gives p_end over time, and so already knows how long this speaker's holds last.

        Waiting pays while it still removes enough risk, which is the odds of a hold times the rate at which holds
        end. In real dialogue that rate falls roughly as the square root of the time waited, and after the first
        second as the time itself.
        """
        return cls(tuple(np.log(np.maximum(np.sqrt(TIMES_S), TIMES_S)).tolist()), **fields)

    def set_to(self, cut_in: float) -> "WaitPolicy":
        """At the level that gave this cut-in rate on validation, or the nearest safer one."""
        levels = [level for rate, level in self.operating_points if rate <= cut_in + 1e-9]
        if not levels or not cut_in <= self.operating_points[-1][0]:
            rates = [rate for rate, _ in self.operating_points] or [np.nan]
            raise InputError(f"A cut-in target of {cut_in} is out of range. Give one from {rates[0]} to {rates[-1]}.")
        return replace(self, level=min(levels), cut_in=cut_in)

    def capped(self, max_wait_s: float | None) -> "WaitPolicy":
        """With a longest wait that is at most this."""
        if max_wait_s is None:
            return self
        if not (isinstance(max_wait_s, int | float) and max_wait_s >= self.min_wait_s):
            raise InputError(f"max_wait_s is {max_wait_s!r}. Give seconds, at least {self.min_wait_s:g}.")
        return replace(self, max_wait_s=min(self.max_wait_s, float(max_wait_s)))

    def crossing(self, logits: np.ndarray, from_s: float, levels: Any) -> np.ndarray:
        """The wait at each level if one opinion, held since `from_s`, is never revised."""
        urgency = np.maximum.accumulate(logits + self._drift)
        wait_s = np.interp(levels, urgency, TIMES_S)
        return np.minimum(np.maximum(wait_s, max(self.min_wait_s, from_s)), self.max_wait_s)

    def wait_in(self, scores: Scores, pause: int, levels: Any) -> np.ndarray:
        """The wait at each level, where each opinion can act until the next one replaces it."""
        first, last = scores.first_rows[pause], scores.last_rows[pause]
        wait_s = self.crossing(scores.logits[first], scores.from_s[first], levels)
        for row in range(first + 1, last + 1):
            revised_s = self.crossing(scores.logits[row], scores.from_s[row], levels)
            wait_s = np.where(wait_s < scores.from_s[row], wait_s, revised_s)
        return wait_s

    def sweep(self, scores: Scores, levels: np.ndarray = LEVELS) -> np.ndarray:
        """[pauses, levels] The wait in seconds."""
        waits_s = np.empty((len(scores), len(levels)))
        for pause in range(len(scores)):
            waits_s[pause] = self.wait_in(scores, pause, levels)
        return waits_s

    def waits(self, scores: Scores) -> np.ndarray:
        """[pauses] The wait in seconds at the policy's own level."""
        return self.sweep(scores, np.array([self.level]))[:, 0]

    @cached_property
    def _drift(self) -> np.ndarray:
        return np.array(self.drift)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "WaitPolicy":
        """The inverse of `dataclasses.asdict`."""
        points = tuple((float(rate), float(level)) for rate, level in fields["operating_points"])
        drift = tuple(float(value) for value, _ in zip(fields["drift"], TIMES_S, strict=True))
        level = float(fields["level"])
        # Format version 1 does not name the rate, but lists it among the operating points.
        listed = min((rate for rate, own in points if own == level), key=lambda rate: abs(rate - 0.1), default=0.1)
        limits_s = float(fields["min_wait_s"]), float(fields["max_wait_s"])
        return cls(drift, level, *limits_s, points, float(fields.get("cut_in", listed)))
