"""The live detector on synthetic Japanese speech, by its public calls."""

import gc
import logging
import subprocess
import sys
import tracemalloc
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soxr
from scipy.signal import fftconvolve

from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.replay import script
from turn_models.runtime import InputError, TurnDetector
from turn_models.runtime.io.playback import play
from turn_models.runtime.model_file import StepModel

RATE = 16_000


@pytest.fixture(scope="module")
def dialogue():
    return load_corpus(CorpusSettings(corpus="demo")).dialogues[0]


@pytest.fixture(scope="module")
def voices(dialogue):
    return {who: read_span(track, 0, 30, RATE) for who, track in dialogue.tracks.items()}


@pytest.fixture(scope="module")
def sentence(dialogue):
    """The user's longest IPU, of over a second."""
    ipu = max((ipu for ipu in dialogue.ipus if ipu.speaker == "user"), key=lambda ipu: ipu.end_s - ipu.start_s)
    return read_span(dialogue.tracks["user"], ipu.start_s, ipu.end_s, RATE)


@pytest.fixture
def model(runs):
    return StepModel(runs("streaming_demo") / "model.tflite")


@pytest.fixture
def timer(model):
    """The model, held to a wait of 600 ms."""
    model.info = replace(model.info, policy=replace(model.info.policy, min_wait_s=0.6, max_wait_s=0.6))
    return model


def quiet(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def hear(detector, *parts):
    return detector.push_audio(np.concatenate(parts))


def kinds(events):
    return [event.event for event in events if event.event != "likely_end"]


def only(kind, events):
    [event] = (event for event in events if event.event == kind)
    return event


def early(dialogue):
    return [line for line in script(dialogue, "user", 0.2) if line.time_s < 30]


def test_the_life_of_a_turn(timer, sentence):
    # user  |--sentence--|  0.4 s  |--sentence--|
    events = hear(TurnDetector(timer), quiet(1), sentence, quiet(0.4), sentence, quiet(2))
    events = [event for event in events if event.event != "likely_end"]
    assert kinds(events) == ["speech_start", "pause", "speech_resumed", "pause", "turn_end"]
    length_s = len(sentence) / RATE
    truth_s = [1, 1 + length_s, 1.4 + length_s, 1.4 + 2 * length_s, 1.4 + 2 * length_s]
    assert [event.boundary_s for event in events] == pytest.approx(truth_s, abs=0.08)
    assert events[-1].time_s - events[-1].boundary_s == pytest.approx(0.6, abs=1e-4)


@pytest.mark.parametrize("run", ["streaming_demo", "fusion_demo"])
def test_text_may_come_before_its_audio(runs, run, sentence):
    def p_end(text, before):
        detector = TurnDetector(runs(run) / "model.tflite", sample_rate=48_000)
        samples = soxr.resample(np.concatenate([quiet(0.5), sentence, quiet(4)]), RATE, 48_000)
        detector.push_audio(samples[: 0 if before else 48_000])
        detector.push_text(text)
        return only("pause", detector.push_audio(samples[0 if before else 48_000 :])).p_end

    assert p_end("京都に行きました", True) == p_end("京都に行きました", False) != p_end("えーと", True)


@pytest.mark.parametrize("rate", [8000, 11025, 16_000, 44_100])
def test_chunking_and_sample_type_change_nothing(model, dialogue, voices, rate):
    samples = np.rint(soxr.resample(voices["user"], RATE, rate) * 32767).astype(np.int16)
    whole = list(play(TurnDetector(model, rate), [samples], deque(early(dialogue))))
    assert kinds(whole).count("pause") > 5
    cuts = np.sort(np.random.default_rng(rate).integers(len(samples), size=3000))
    pieces = np.split(samples / np.float32(32768), [*range(50), *cuts[cuts >= 50]])
    assert list(play(TurnDetector(model, rate), pieces, deque(early(dialogue)))) == whole


def test_every_rate_gives_nearly_the_same_pauses(model, voices):
    def pauses(rate):
        events = TurnDetector(model, rate).push_audio(soxr.resample(voices["user"], RATE, rate))
        return np.array([(event.boundary_s, event.p_end) for event in events if event.event == "pause"])

    for rate in (22_050, 48_000):
        assert pauses(rate) == pytest.approx(pauses(RATE), abs=0.1)


def test_later_audio_changes_no_earlier_event(model, voices):
    whole = TurnDetector(model).push_audio(voices["user"])
    assert TurnDetector(model).push_audio(voices["user"][: 13 * RATE]) == [e for e in whole if e.time_s <= 13]


def test_a_late_word_revises_the_pause_and_a_repeated_one_does_not(timer, sentence):
    detector = TurnDetector(timer)
    detector.push_text("京都に")
    first = only("pause", hear(detector, sentence, quiet(0.3)))
    detector.push_text("京都に行きました")
    detector.push_text("京都に 行きました。")
    events = hear(detector, quiet(1))
    assert kinds(events) == ["revised", "turn_end"]
    assert events[0].forecast[0] != first.forecast[0]


def test_telephone_audio_is_noticed_even_when_resampled_upwards(runs, voices, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("turn_models"), "propagate", True)
    path, telephone = runs("fusion_demo") / "acoustic.tflite", soxr.resample(np.tile(voices["user"], 2), RATE, 8000)
    TurnDetector(path, RATE).push_audio(np.tile(voices["user"], 2))
    assert not caplog.records
    TurnDetector(path, 8000).push_audio(telephone)
    TurnDetector(path, RATE).push_audio(soxr.resample(telephone, 8000, RATE))
    assert ["nothing above 4 kHz" in record.message for record in set(caplog.records)] == [True, True]


def test_a_one_word_answer_is_a_turn(timer, sentence):
    assert kinds(hear(TurnDetector(timer), quiet(1), sentence[: RATE // 6], quiet(1))) == [
        *("speech_start", "pause", "turn_end")
    ]


def test_the_model_hears_the_start_of_a_short_ipu(model, sentence, monkeypatch):
    windows, listen = [], model.listen
    monkeypatch.setattr(model, "listen", lambda audio: windows.append(audio["sound"]) or listen(audio))
    rate = model.info.inputs.sample_rate
    word = soxr.resample(sentence[: RATE // 3], RATE, rate)
    TurnDetector(model, rate).push_audio(np.pad(word, rate))
    assert word[: rate // 5].tobytes() in windows[-1].tobytes()


def test_a_muted_microphone_still_ends_the_turn(timer, sentence):
    detector = TurnDetector(timer)
    assert kinds(hear(detector, sentence[:RATE])) == ["speech_start"]
    assert only("turn_end", detector.push_silence(1)).time_s == pytest.approx(1.6, abs=0.08)


def test_an_earlier_silence_changes_no_score(model, sentence):
    short, long = (only("pause", hear(TurnDetector(model), quiet(s), sentence, quiet(1))) for s in (0.96, 96))
    assert long.p_end == pytest.approx(short.p_end, abs=1e-3)


def test_memory_stays_flat_in_silence_and_in_endless_talk(model):
    detector, second = TurnDetector(model, 8000, own_vad=True), np.zeros(8000, np.int16)

    def live(rounds):
        for _ in range(rounds):
            detector.push_audio(second[:3000], True)
            detector.push_text("はいそうです", final=True)
            detector.push_audio(second[:2000], False)
            detector.robot_started("どうぞ")
            detector.push_audio(second[:2000], False)
            detector.robot_stopped()
        detector.push_silence(rounds / 2)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = live(20), live(200)
    finally:
        tracemalloc.stop()
    assert after - before < 10_000


def test_a_lower_cut_in_target_waits_longer(model, sentence):
    def wait_s(detector):
        return only("turn_end", hear(detector, sentence) + detector.finish()).wait_s

    careful = TurnDetector(model, cut_in=0.5)
    careful.set_cut_in(0.02)
    assert wait_s(careful) == wait_s(TurnDetector(model, cut_in=0.02)) > wait_s(TurnDetector(model, cut_in=0.5))


def test_max_wait_s_caps_the_wait_without_training_again(model, sentence):
    detectors = (TurnDetector(model, cut_in=0.01, max_wait_s=cap_s) for cap_s in (None, 0.4))
    free, capped = (only("turn_end", hear(each, sentence) + each.finish()).wait_s for each in detectors)
    assert free > 0.5 > capped == pytest.approx(0.4, abs=1e-3)


def test_a_word_model_with_no_text_waits_like_its_timer(runs, sentence):
    detector = TurnDetector(runs("fusion_demo") / "linguistic.tflite")
    end = only("turn_end", hear(detector, sentence) + detector.finish())
    assert end.wait_s == pytest.approx(detector.info.timer_wait_s, abs=0.005)


def test_the_callers_vad_sets_the_boundaries(timer):
    detector = TurnDetector(timer, own_vad=True, vad_lag_s=(0.1, 0.3))
    events = [
        event for seconds, flag in [(1.1, 0), (1.2, 0.9), (1, 0)] for event in detector.push_audio(quiet(seconds), flag)
    ]
    assert kinds(events) == ["speech_start", "pause", "turn_end"]
    moments_s = [(1, 1.1), (2, 2.3), (2, 2.3), (2, 2.6)]
    assert [(event.boundary_s, event.time_s) for event in events] == pytest.approx(np.array(moments_s))


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_calls_gives_orderly_events(model, seed):
    random, detector = np.random.default_rng(seed), TurnDetector(model, 8000, own_vad=True, vad_lag_s=(0.1, seed / 10))
    events = []
    for choice in random.integers(10, size=400):
        calls = {0: lambda: detector.robot_started("はい"), 1: detector.robot_stopped, 2: detector.robot_stopped}
        calls.get(choice, lambda: detector.push_text("京都に行きました"[: random.integers(9)], random.random() < 0.3))()
        events += detector.push_audio(np.zeros(int(random.exponential(3000)), np.int16), random.random() < 0.4)
    events += detector.finish()
    assert [event.time_s for event in events] == sorted(event.time_s for event in events)
    turns = [kind for kind in kinds(events) if kind in ("speech_start", "turn_end", "turn_dropped")]
    assert set(turns[::2]) == {"speech_start"}
    assert set(turns[1::2]) == {"turn_end", "turn_dropped"}
    assert len(turns) % 2 == 0


def test_reset_and_sharing_a_model_between_threads(model, voices):
    detector = TurnDetector(model, adapt=False)
    first = detector.push_audio(voices["user"][: 15 * RATE])
    detector.robot_started("はい")
    detector.reset()
    detectors = [detector, *(TurnDetector(detector.model, adapt=False) for _ in range(3))]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda each: each.push_audio(voices["user"][: 15 * RATE]), detectors)) == [first] * 4


@pytest.mark.parametrize("level_db", [0, 10])
def test_the_robots_voice_in_a_room_ends_no_turn_and_hides_none(timer, dialogue, voices, level_db):
    times_s = np.arange(RATE // 2) / RATE
    room = np.random.default_rng(0).normal(size=len(times_s)) * 10 ** (-3 * times_s / 0.5) * (times_s > 0.05)
    echo = fftconvolve(voices["robot"], room)[: len(voices["robot"])]
    echo *= np.percentile(np.abs(voices["user"]), 99) / np.percentile(np.abs(echo), 99) * 10 ** (level_db / 20)
    robot = [line for line in early(dialogue) if line.event != "text"]

    def ends_s(samples, lines):
        events = play(TurnDetector(timer), [samples], deque(lines))
        return [event.boundary_s for event in events if event.event == "turn_end"]

    assert len(ends_s(echo, [])) >= 2
    assert ends_s(echo, robot) == []
    clean, heard = ends_s(voices["user"], robot), ends_s(voices["user"] + echo, robot)
    real = [pause.ipu.end_s for pause in dialogue.pauses if pause.is_end and pause.gap_s > 0.8]
    turns = [end_s for end_s in clean if np.isclose(real, end_s, atol=0.1).any()]
    assert len(turns) >= 2
    assert all(np.isclose(heard, end_s, atol=0.1).any() for end_s in turns)
    assert all(np.isclose(clean, end_s, atol=0.1).any() for end_s in heard if end_s < 29)


@pytest.mark.parametrize(("robot_s", "expected"), [(0.5, ["turn_end"]), (2, ["turn_dropped"])])
def test_the_robots_backchannel_leaves_the_turn_open_and_its_reply_closes_it(timer, sentence, robot_s, expected):
    detector = TurnDetector(timer)
    hear(detector, sentence, quiet(0.3))
    detector.robot_started()
    events = hear(detector, quiet(robot_s))
    assert "turn_end" not in kinds(events)
    detector.robot_stopped()
    assert kinds(events + hear(detector, quiet(2))) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda detector: detector.push_audio(np.array([0, np.nan])), "NaN"),
        (lambda detector: detector.push_audio(np.zeros((160, 2), np.int16)), "shape"),
        (lambda detector: detector.push_audio(np.full(160, 9000.0)), "32768"),
        (lambda detector: detector.push_audio(np.zeros(160, np.int32)), "int32"),
        (lambda detector: detector.push_audio(b"abc"), "3 bytes"),
        (lambda detector: detector.push_audio(quiet(1), True), "own_vad"),
        (lambda detector: detector.push_text(None), "str"),
        (lambda detector: detector.push_silence(-1), "out of range"),
        (lambda detector: detector.set_cut_in(10), "out of range"),
        (lambda detector: TurnDetector(detector.model, 16), "in Hz"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(model, sentence, call, message):
    detector = TurnDetector(model)
    events = hear(detector, sentence[:RATE])
    with pytest.raises(InputError, match=message):
        call(detector)
    assert events + hear(detector, sentence[RATE:], quiet(4)) == hear(TurnDetector(model), sentence, quiet(4))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"RIFF" * 100, "not a TFLite file"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: content[:-9000] + bytes([content[-9000] ^ 1]) + content[-8999:], "damaged"),
        (lambda content: content.replace(b'"format_version":2', b'"format_version":9'), "Upgrade"),
        (lambda content: content.replace(b"turn_models", b"other_model"), "not an export"),
    ],
)
def test_a_bad_file_is_explained(runs, change, message):
    with pytest.raises(InputError, match=message):
        TurnDetector(change((runs("streaming_demo") / "model.tflite").read_bytes()))


def test_an_audio_model_loads_nothing_heavy_and_says_nothing(runs):
    code = "import sys; from turn_models.runtime import TurnDetector; TurnDetector(sys.argv[1]).push_silence(1)\n"
    code += "print({'tensorflow', 'nagisa', 'matplotlib', 'scipy', 'tqdm'} & set(sys.modules))"
    line = [sys.executable, "-c", code, runs("fusion_demo") / "acoustic.tflite"]
    assert subprocess.check_output(line, stderr=subprocess.STDOUT, text=True) == "set()\n"
