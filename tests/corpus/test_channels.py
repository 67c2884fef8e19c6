from dataclasses import replace

import numpy as np
import pytest

from benchmarks.labelling import as_utterances, recordings, samples_of, with_audio, with_crosstalk
from turn_models.corpus.acoustics.channels import check_channels
from turn_models.corpus.dialogue import Track


@pytest.fixture(scope="module")
def calls(data):
    return recordings(data / "harper_valley")[:5] + recordings(data / "spokenwoz")[1:3]


def retimed(call, shift_s=0.0, scale=1.0):
    moved = (replace(s, start_s=s.start_s * scale + shift_s, end_s=s.end_s * scale + shift_s) for s in call.segments)
    return replace(call, segments=tuple(segment for segment in moved if segment.start_s >= 0))


def swapped(call):
    return replace(call, tracks=dict(zip(call.tracks, reversed(call.tracks.values()), strict=True)))


def test_ordinary_recordings_pass(calls, tmp_path):
    for call in calls:
        first, second = samples_of(call)
        noise = np.random.default_rng(0).normal(0, 0.003, len(first))
        far_field = with_audio(call, np.stack([first, second + first + noise]), tmp_path / "far.wav")
        user_alone = replace(far_field, tracks=dict(list(far_field.tracks.items())[1:]))
        mixed = replace(call, tracks=dict.fromkeys(call.tracks, Track(tmp_path / "far.wav", 1)))
        for fine in (call, as_utterances(call), retimed(call, -0.1), far_field, user_alone, mixed):
            assert check_channels(fine) == []


def test_swapped_channels_are_found_even_under_crosstalk(calls, tmp_path):
    for call in calls:
        for wrong in (call, with_crosstalk(call, tmp_path / "a.wav", -6)):
            [problem] = check_channels(swapped(wrong))
            assert "swapped" in problem


@pytest.mark.parametrize("shift_s", [-1.0, -5.0])
def test_an_offset_is_measured(calls, shift_s):
    for call in calls:
        problem = next(problem for problem in check_channels(retimed(call, shift_s)) if "offset" in problem)
        told_s = float(problem.split("about ")[1].split(" s later")[0])
        assert told_s == pytest.approx(-shift_s, abs=0.35)  # SpokenWOZ's own times are padded by 0.3 s


@pytest.mark.parametrize("scale", [1000, 0.5, 0.001])
def test_a_wrong_time_unit_is_found(calls, scale):
    for call in calls:
        assert any("time unit" in problem for problem in check_channels(retimed(call, scale=scale)))


def test_a_silent_channel_is_found(calls, tmp_path):
    [problem] = check_channels(with_audio(calls[0], samples_of(calls[0]) * [[1], [0]], tmp_path / "a.wav"))
    assert "channel 2" in problem
