"""`turn-models detect`, from every source."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from turn_models.cli.main import main
from turn_models.corpus.settings import CorpusSettings

RATE = 16_000
# Stands in for the `sounddevice` package: it plays a file, and then the user presses Ctrl-C.
MICROPHONE = """
import os, soundfile
class PortAudioError(Exception): ...
class InputStream(soundfile.SoundFile):
    def __init__(self, *rate, **options):
        super().__init__(os.environ["MICROPHONE"])
    def read(self, frames):
        if not len(block := super().read(frames, "int16", always_2d=True)):
            raise KeyboardInterrupt
        return block, False
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The robot and the user as two channels, ending in a long silence."""
    samples, rate = soundfile.read(CorpusSettings(corpus="demo").corpus_path / "guide01.ogg", 14 * RATE, dtype="int16")
    assert rate == RATE
    soundfile.write(
        path := tmp_path_factory.mktemp("audio") / "both.wav", np.pad(samples, [(0, 8 * RATE), (0, 0)]), RATE
    )
    return path


@pytest.fixture(scope="module")
def model(runs):
    return f"--model={runs('streaming_demo') / 'model.tflite'}"


@pytest.fixture
def detect(model, capsys):
    def run(*arguments, status=0):
        assert main(["detect", model, *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def test_it_finds_turn_ends_in_a_real_call(runs, data, command):
    path = data / "repair_calls" / "Auto_Repairs_40_UTC_caller.wav"
    result = command("detect", f"--model={runs('streaming_calls') / 'model.tflite'}", path)
    events = parsed(result.stdout)
    assert len(events) >= 5
    assert all(event["event"] == "turn_end" and 0 <= event["p_end"] <= 1 for event in events)
    [warning] = result.stderr.splitlines()
    assert "reads words but gets none" in warning
    samples, rate = soundfile.read(path)
    before = [samples[round((event["time_s"] - 0.1) * rate) : round(event["time_s"] * rate)] for event in events]
    assert np.median([each.std() for each in before if len(each)]) < samples.std() / 10


def test_the_wait_can_be_capped(detect, recording):
    free, capped = (parsed(detect(recording, "--cut_in=0.01", *cap).out) for cap in ([], ["--max_wait_s=0.4"]))
    assert max(event["wait_s"] for event in free) > 0.5
    assert max(event["wait_s"] for event in capped) == pytest.approx(0.4, abs=0.001)


def test_it_says_what_to_beware_of(detect, recording, tmp_path):
    first = detect(recording, "--all_events")
    assert [
        word in line for word, line in zip(["--channel", "synthetic", "words"], first.err.splitlines(), strict=True)
    ] == [True] * 3
    second = detect(recording, "--all_events", "--channel=1")
    assert parsed(first.out)[0]["boundary_s"] == pytest.approx(0.6, abs=0.1)
    assert parsed(second.out)[0]["boundary_s"] == pytest.approx(3.5, abs=0.1)


@pytest.mark.parametrize("header", [True, False])
def test_a_pipe_gives_what_the_file_does(detect, model, recording, header):
    content = recording.read_bytes()
    flags = [] if header else [f"--sample_rate={RATE}", "--channels=2"]
    line = [sys.executable, "-m", "turn_models", "detect", model, "--channel=1", *flags, "-"]
    # A recorder does not know the length when it writes the header.
    sent = content[:4] + b"\x24\0\0\x80" + content[8:40] + b"\0\0\0\x80" + content[44:] if header else content[44:]
    piped = subprocess.run(line, input=sent, capture_output=True, check=True).stdout.decode()
    assert piped == detect(recording, "--channel=1").out != ""


def test_events_come_while_both_pipes_are_still_open(runs, recording, tmp_path):
    os.mkfifo(fifo := tmp_path / "events")
    model = f"--model={runs('fusion_demo') / 'acoustic.tflite'}"
    line = [sys.executable, "-m", "turn_models", "detect", model, f"--sample_rate={RATE}", "--all_events", "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*line, f"--events={fifo}"], **pipes) as process, fifo.open("w") as events:
        print('{"event": "robot_start"}\nnot JSON', file=events, flush=True)
        assert any(b"line 2" in warning for warning in process.stderr)  # so the line before it has been read
        process.stdin.write(soundfile.read(recording, 4 * RATE, dtype="int16")[0][:, 1].tobytes())
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["event"] == "overlap"
        process.stdin.close()
        assert process.wait(60) == 0


def test_a_microphone_shows_a_meter_and_stops_on_ctrl_c(detect, model, recording, tmp_path):
    (tmp_path / "sounddevice.py").write_text(MICROPHONE)
    screen, terminal = pty.openpty()
    line = [sys.executable, "-m", "turn_models", "detect", model, "mic", "--channel=1", f"--plot={tmp_path}/mic.svg"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "MICROPHONE": str(recording)}
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 1 << 16):
                shown += more
        os.close(screen)
        assert process.stdout.read() == detect(recording, "--channel=1").out
    assert process.returncode == 0
    assert all(part in shown for part in (b"[######", b"speaking", b"TURN END"))
    assert "turn end" in (tmp_path / "mic.svg").read_text()


def test_hypotheses_and_the_robots_speech_act_at_their_times(detect, recording, tmp_path):
    lines = [
        {"time_s": 13.5, "text": "行きました", "speaker": "user"},
        {"time_s": 13.5, "text": "えーと", "speaker": "robot"},
        {"time_s": 3, "event": "robot_start", "text": "どうぞ"},
        {"time_s": 10, "event": "robot_end"},
        {"time_s": 13500, "text": "行きました"},
    ]
    (path := tmp_path / "events.jsonl").write_text("\n\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    flags = [recording, "--channel=1", "--all_events", f"--events={path}"]
    assert "--user" in detect(*flags, status=2).err
    user, other = (detect(*flags, f"--user={name}") for name in ("user", "robot"))
    assert "words" not in user.err
    assert "from 13500 s on" in user.err
    assert [event["event"] for event in parsed(user.out)[:3]] == ["overlap", "barge_in", "speech_start"]
    for time_s, same in ((13.5, True), (99, False)):
        one, two = ([event for event in parsed(each.out) if event["time_s"] < time_s] for each in (user, other))
        assert (one == two) == same


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.wav"], "no audio file"),
        ([__file__], "cannot be read as audio"),
        (["AUDIO", "--channel=2"], "2 channel(s)"),
        (["AUDIO", "--cut_in=10"], "out of range"),
        (["AUDIO", "--plot=a.doc"], ".png"),
        (["AUDIO", f"--events={__file__}"], "line 1"),
        (["AUDIO", "--events=missing"], "no file or pipe"),
        (["-", "--events=-"], "mkfifo"),
        (["mic"], "pip install sounddevice"),
        (["AUDIO", "--plot=a.png"], "pip install matplotlib"),
    ],
)
def test_mistakes_are_explained(detect, recording, monkeypatch, arguments, message):
    for absent in ("sounddevice", "matplotlib"):
        monkeypatch.setitem(sys.modules, absent, None)
    assert message in detect(*(recording if each == "AUDIO" else each for each in arguments), status=2).err


def test_the_rate_of_raw_pcm_is_never_guessed(command, model):
    assert "--sample_rate" in command("detect", model, "-", input="\0" * 100, status=2).stderr
