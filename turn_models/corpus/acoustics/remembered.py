"""Keeps what listening to recordings has shown, since each command reads the corpus again."""

from collections.abc import Callable, Iterable
from functools import cache as once
from pathlib import Path
from typing import Any

from turn_models import cache
from turn_models.corpus.dialogue import Track
from turn_models.runtime.audio import vad


def remembered(question: Any, tracks: Iterable[Track], listen: Callable[[], Any]) -> Any:
    """`question` holds all else that the answer depends on. A file is known by its stamps, as hashing it is slow."""
    files = [[str(track.path.resolve()), track.channel, track.offset_s, *cache.stamps(track.path)] for track in tracks]
    return cache.remembered([_code(), question, files], listen)


@once
def _code() -> list[str]:
    """An upgrade may hear differently."""
    return list(map(cache.content_hash, [vad.SILERO, Path(vad.__file__), *sorted(Path(__file__).parent.glob("*.py"))]))
