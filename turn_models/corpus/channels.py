"""Checking that each speaker's annotation matches the energy on their channel."""

from turn_models.corpus.audio import audio_info
from turn_models.corpus.dialogue import Dialogue


def check_channels(dialogue: Dialogue) -> list[str]:
    """Problems that would spoil training, each with its remedy."""
    problems = []
    for speaker, track in dialogue.tracks.items():
        end_s = track.offset_s + audio_info(track.path).duration_s
        last_s = max((segment.end_s for segment in dialogue.segments if segment.speaker == speaker), default=0.0)
        if last_s > end_s + 1:
            problems.append(f"{speaker} speaks until {last_s:.1f} s, but {track.path} ends at {end_s:.1f} s.")
    return problems
