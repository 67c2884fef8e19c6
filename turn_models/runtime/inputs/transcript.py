"""Turns a recognizer's running hypotheses into timed words, for training and for the robot alike."""

from turn_models.runtime.inputs.text import is_spaced, normalize
from turn_models.runtime.inputs.timing import Word

LATEST_WORD_S = 2.0  # into a pause; a later word is not about the speech before it
MAX_PIECES = 2000  # far more than any model reads; keeps memory flat when a recognizer never starts afresh


class Transcript:
    """What the user has said lately.

    A hypothesis may revise the one before. It may cover the whole turn so far, or only what came since the last
    pause: recognizers do both. Each position in the text keeps the time at which it was first filled.
    """

    def __init__(self, language: str) -> None:
        self._spaced = is_spaced(language)  # where spacing means nothing, characters are kept in place of words
        self._settled: list[Word] = []
        self._open: list[Word] = []
        self._paused = self._answered = False

    def push(self, text: str, time_s: float, final: bool = False) -> None:
        clean = normalize(text)
        pieces = (clean.split() if self._spaced else list(clean.replace(" ", "")))[-MAX_PIECES:]
        if pieces:
            if self._paused and not self._continues(pieces):
                self._settle()
            if pieces != [word.text for word in self._open]:
                self._paused = self._answered = False
            arrivals_s = [word.arrival_s for word in self._open] + [time_s] * len(pieces)
            self._open = list(map(Word, pieces, arrivals_s))
        if final:
            self._settle()

    def user_started(self) -> None:
        """A new IPU has begun, so the next hypothesis may be about it alone."""
        self._paused = True

    def robot_started(self) -> None:
        """The same words again would now be a new answer, and not the recognizer repeating itself."""
        self._answered = True

    def words(self, from_s: float, until_s: float) -> tuple[Word, ...]:
        """Those that first arrived between these times."""
        return tuple(word for word in self._settled + self._open if from_s <= word.arrival_s < until_s)

    def forget(self, before_s: float) -> None:
        self._settled = [word for word in self._settled if word.arrival_s >= before_s]

    def _continues(self, pieces: list[str]) -> bool:
        earlier = [word.text for word in self._open]
        if self._answered and len(pieces) <= len(earlier):
            return False
        return 2 * sum(old == new for old, new in zip(earlier, pieces, strict=False)) >= max(len(earlier), 1)

    def _settle(self) -> None:
        self._settled = (self._settled + self._open)[-MAX_PIECES:]
        self._open = []
