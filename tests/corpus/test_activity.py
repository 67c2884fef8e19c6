import numpy as np
import pytest

from benchmarks.labelling import agreement, recordings, samples_of, with_audio, with_crosstalk
from turn_models.corpus.acoustics.activity import find_speech
from turn_models.runtime.errors import InputError


@pytest.fixture(scope="module")
def calls(data):
    return recordings(data / "harper_valley")


def test_labels_from_audio_agree_with_the_transcripts(calls):
    figures = agreement(calls, lambda call: find_speech(call.tracks))
    assert figures["agree"] >= 0.9
    assert max(figures["transcript_unmatched"], figures["audio_unmatched"]) < 0.15
    assert abs(figures["end_error_ms"]) < 20


@pytest.mark.parametrize(("corpus", "room"), [("harper_valley", True), ("spokenwoz", False)])
def test_they_still_agree_under_crosstalk(data, tmp_path, corpus, room):
    def listen(call):
        return find_speech(with_crosstalk(call, tmp_path / "a.wav", room=room).tracks)

    figures = agreement(recordings(data / corpus)[1:5], listen)
    assert figures["agree"] >= 0.85
    assert figures["transcript_unmatched"] < 0.15


def test_a_late_loud_echo_of_the_robot_is_not_the_user(calls, tmp_path):
    robot, user = samples_of(calls[0])
    echoed = with_audio(calls[0], np.stack([robot, user + 0.7 * np.roll(robot, 2000)]), tmp_path / "a.wav")
    clean, heard = ([s.end_s for s in find_speech(call.tracks) if s.speaker == "caller"] for call in (calls[0], echoed))
    assert heard == pytest.approx(clean, abs=0.15)


def test_a_leak_into_a_silent_listeners_microphone_is_no_second_speaker(calls, tmp_path):
    voice = samples_of(calls[0])[0]
    lecture = with_audio(calls[0], np.stack([voice, 0.18 * voice]), tmp_path / "a.wav")
    assert {segment.speaker for segment in find_speech(lecture.tracks)} == {"agent"}


def test_one_mix_on_two_channels_is_refused(calls, tmp_path):
    mix = samples_of(calls[0]).sum(axis=0)
    with pytest.raises(InputError, match=r"a\.wav.*same sound"):
        find_speech(with_audio(calls[0], np.stack([mix, mix]), tmp_path / "a.wav").tracks)


def test_crosstalk_is_removed_throughout_a_long_recording(calls, tmp_path):
    samples = samples_of(calls[0])
    spaced = np.pad(samples, ((0, 0), (0, 160 * 8000 - samples.shape[1])))
    long = with_crosstalk(with_audio(calls[0], np.tile(spaced, 3), tmp_path / "a.wav"), tmp_path / "b.wav")
    ends_s = [segment.end_s for segment in find_speech(long.tracks) if segment.speaker == "caller"]
    first, last = [end_s for end_s in ends_s if end_s < 160], [end_s - 320 for end_s in ends_s if end_s > 320]
    assert len(first) > 5
    assert last == pytest.approx(first, abs=0.1)
