import base64
import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from benchmarks.reporting import simulated_detector, simulated_pauses
from turn_models import InputError, files
from turn_models.corpus.dialogue import Track
from turn_models.corpus.intentions import INTENTIONS
from turn_models.evaluation.peers.external import ScoreFile
from turn_models.evaluation.report.figures import Replay, ReportContext, figures_of
from turn_models.evaluation.report.results import write_report
from turn_models.evaluation.report.verdict import verdict
from turn_models.runtime.policy import Scores, logit

pytestmark = pytest.mark.filterwarnings("error")  # matplotlib warns of each glyph that it cannot draw

CONTEXT = ReportContext("Test", 0.1, [1.1])
PAUSES = simulated_pauses(10, 60)
MARKUP = "<script>document.title='ran'</script><img src=x>京都に行きました"
FORMULA = '=HYPERLINK("x")'
SYNTHETIC = "Synthetic speech"


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


def judged(scored, **context):
    return verdict(figures_of(scored, [], replace(CONTEXT, **context))[0])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A full report on synthetic Japanese dialogues in which every text is markup or a formula."""
    folder, pauses = tmp_path_factory.mktemp("report"), simulated_pauses(6, 30, scenarios=2)
    soundfile.write(folder / "user.wav", 0.1 * np.sin(np.arange(8000 * 120) / 8), 8000)
    for dialogue in dict.fromkeys(pause.dialogue for pause in pauses):
        names = {"name": FORMULA + dialogue.name, "scenario": "@面接<b>" + dialogue.scenario}
        tracks = {"+話者": Track(folder / "user.wav")}
        vars(dialogue).update(names, tracks=tracks, user="", synthetic=True)
        dialogue.ipus = [
            replace(ipu, speaker="+話者", segments=(replace(ipu.segments[0], text=MARKUP),)) for ipu in dialogue.ipus
        ]
    main, other = simulated_detector("融合 $\\x$", pauses, 1.5), simulated_detector("=<i>", pauses, 0.5, seed=1)
    context = replace(CONTEXT, title="対話 </title><script>", recognizer_lag_s=0.0, notes=[MARKUP])
    return folder, main, write_report(folder, main, [other], context)


def test_the_folder_holds_every_file(awkward):
    folder, main, _ = awkward
    for name in ("latency_curves", "calibration"):
        assert (folder / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"IPAexGothic" in (folder / "figures" / f"{name}.pdf").read_bytes()
    assert [row["Policy"] for row in rows(folder / "tables/latency.csv")][:3] == [
        "Timer",
        f"{main.name}, label-based",
        main.name,
    ]
    assert sum(int(row["Pauses"]) for row in rows(folder / "tables/by_ipu_length.csv")) == 180


def test_metrics_follow_from_the_events(awkward):
    folder, main, _ = awkward
    events, metrics = rows(folder / "events.csv"), json.loads((folder / "metrics.json").read_bytes())
    cut_ins = [float(row["gap_s"]) > float(row["wait_s"]) for row in events if row["label"] == "hold"]
    waits_s = [float(row["wait_s"]) for row in events if row["label"] == "end"]

    assert ",".join(events[0]) == "dialogue,scenario,speaker,start_s,end_s,label,gap_s,p_end,wait_s"
    point = metrics["model"]["operating_point"]
    assert point["cut_in"]["value"] == pytest.approx(np.mean(cut_ins), abs=1e-5)
    assert point["mean_latency_s"]["value"] == pytest.approx(np.mean(waits_s), abs=1e-5)
    assert point["p90_latency_s"] == pytest.approx(np.percentile(waits_s, 90), abs=1e-5)
    assert metrics["others"][0]["over_model"]["auc"]["high"] < 0
    assert ScoreFile(folder / "events.csv").scores(main.pauses).p_end == pytest.approx(main.scores.p_end)


def test_no_cell_is_a_formula(awkward):
    folder, _, _ = awkward
    cells = [cell for path in folder.rglob("*.csv") for row in rows(path) for pair in row.items() for cell in pair]
    assert f"'{FORMULA}dialogue0" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]


def test_markup_stays_text(awkward):
    page = (awkward[0] / "report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;京都に行きました" in page
    assert not re.search("<script|<img src=x|<i>|面接<b>", page)
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert str(awkward[0]) not in page


def test_a_browser_shows_markup_as_text(awkward, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    line = [browser, "--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={tmp_path}"]
    page = subprocess.run([*line, "--dump-dom", (awkward[0] / "report.html").as_uri()], capture_output=True, timeout=60)
    document = page.stdout.decode()
    assert "<title>対話 &lt;/title&gt;&lt;script&gt;</title>" in document
    assert document.count("<img") == 3
    assert "<script" not in document


def test_caveats_stand_wherever_figures_do(awkward):
    folder, _, results = awkward
    paths = [folder / "report.html", folder / "metrics.json", *(folder / "tables").iterdir()]
    for text in [results.text(), *(path.read_text(encoding="utf-8") for path in paths)]:
        assert SYNTHETIC in text
        assert "Both speakers are scored" in " ".join(text.split())
        assert "Upper bound" in text


def test_clips_have_a_beep_where_the_detector_speaks(awkward):
    folder, main, _ = awkward
    clips = re.findall('audio/mpeg;base64,([^"]*)', (folder / "report.html").read_text(encoding="utf-8"))
    samples, sample_rate = soundfile.read(io.BytesIO(base64.b64decode(clips[-10])))
    wait_s, end_s = max(
        (w, pause.ipu.end_s) for w, pause in zip(main.waits_s, main.pauses, strict=True) if pause.is_end
    )
    tone = np.abs(np.convolve(samples, np.exp(2j * np.pi * 1000 / sample_rate * np.arange(400)) * np.hanning(400)))
    assert tone.argmax() / sample_rate == pytest.approx(min(end_s, 4) + wait_s + 0.07, abs=0.03)


def test_a_report_for_sharing_has_no_audio_and_nothing_of_the_one_before(awkward, tmp_path):
    folder, main, _ = awkward
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tables/mine.csv").write_text("mine")
    write_report(tmp_path, main, [], replace(CONTEXT, embed_audio=False))
    assert "<audio" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "tables/comparison.csv").exists()
    assert (tmp_path / "tables/mine.csv").read_text() == "mine"


def test_a_page_with_voices_is_its_owners_alone(awkward):
    assert (awkward[0] / "report.html").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["events.csv", "figures/calibration.png"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    files.write_text(tmp_path / name, "mine")
    with pytest.raises(InputError, match="would be lost"):
        write_report(tmp_path, simulated_detector("model", PAUSES, 1), [], CONTEXT)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


@pytest.mark.parametrize("is_end", [True, False])
def test_one_class_is_reported_without_a_verdict(is_end, tmp_path):
    pauses = [pause for pause in PAUSES[:120] if pause.is_end == is_end]
    text = write_report(tmp_path, simulated_detector("model", pauses, 1), [], CONTEXT).text()
    assert text.startswith("No verdict")
    assert SYNTHETIC not in text
    assert "Both speakers" not in text


def test_two_detectors_of_one_name_each_keep_their_row(tmp_path):
    main, other = (simulated_detector("model", PAUSES[:240], skill) for skill in (2, 1))
    write_report(tmp_path, main, [other], CONTEXT)
    assert [row["Policy"] for row in rows(tmp_path / "tables/sooner_than_timer.csv")].count("model") == 2


def test_the_verdict_claims_only_what_the_interval_shows():
    good, blind = simulated_detector("model", PAUSES, 2), simulated_detector("model", PAUSES, 0)
    backwards = replace(good, scores=Scores.constant(1 - good.scores.p_end))
    blind = replace(blind, scores=Scores.constant(np.full(len(PAUSES), 0.4)))  # calibration makes it a timer
    assert [judged(each).outcome for each in (good, blind, backwards)] == ["sooner", "undecided", "later"]
    assert re.fullmatch(
        r"As exported, model answers \d+ ms sooner than a timer that interrupts as often "
        r"\(95% interval \d+ to \d+ ms\)\.",
        judged(good).headline,
    )
    assert judged(good).advice.startswith("Deploy")
    assert judged(blind).advice.startswith("Record more")


def test_a_model_that_beats_a_timer_is_not_to_be_deployed_while_it_interrupts_too_often():
    good = simulated_detector("model", PAUSES, 2)
    hasty = judged(replace(good, policies=(replace(good.policies[0], level=good.policies[0].level - 1.5),)))
    assert hasty.outcome == "sooner"
    assert "clearly more" in hasty.interruptions
    assert "interrupts too often" in hasty.advice


def test_the_verdict_is_about_the_exported_setting_and_not_the_best_one():
    good = simulated_detector("model", PAUSES, 2)
    timid = replace(good, policies=(replace(good.policies[0], level=50.0, max_wait_s=4.0),))
    assert figures_of(timid, [], CONTEXT)[0].model.over_timer.sooner_s[0.1].sign == 1
    assert judged(timid).outcome == "later"
    assert "4000 ms on average" in judged(timid).speed


@pytest.mark.parametrize("dialogues", [1, 2, 3])
def test_a_few_dialogues_support_no_claim(dialogues):
    result = judged(simulated_detector("model", simulated_pauses(dialogues, 400), 3))
    assert result.outcome == "undecided"
    assert "too small for an interval" in result.headline


def test_a_few_holds_support_no_claim():
    pauses = [pause for pause in PAUSES if pause.is_end] + [pause for pause in PAUSES if not pause.is_end][::60]
    assert judged(simulated_detector("model", pauses, 5)).outcome == "undecided"


def test_a_replay_decides_by_its_latency_and_by_its_missed_turns():
    good, is_end = simulated_detector("model", PAUSES, 2), np.array([pause.is_end for pause in PAUSES])
    assert judged(good, replay=Replay(good.waits_s, 3.0)).outcome == "sooner"
    slow = judged(good, replay=Replay(good.waits_s + 2 * is_end, 3.0))
    assert (slow.basis, slow.outcome) == ("replay", "later")

    waits_s = good.waits_s.copy()
    waits_s[np.flatnonzero(is_end)[::5]] = np.inf
    result = judged(good, replay=Replay(waits_s, 0.5, stray_turn_ends=7))
    assert result.outcome == "later"
    assert f"missed {np.isinf(waits_s).sum()} of" in result.headline
    assert "labelled pause: 7" in result.details[-1]


def test_late_words_and_intentions_are_reported():
    pauses = [replace(pause, intention=("question", "answer", "")[pause.index % 3]) for pause in PAUSES]
    p_end = np.array([(0.5, 0.1 + 0.8 * pause.is_end) for pause in pauses]).reshape(-1, 1)
    scored = replace(
        simulated_detector("model", pauses, 0),
        scores=Scores(np.arange(len(p_end)) // 2, np.tile([0.2, 0.3], len(pauses)), logit(p_end)),
        intentions=np.tile(np.array(INTENTIONS) == "question", (len(pauses), 1)),
    )
    model = figures_of(scored, [], CONTEXT)[0].model
    assert (model.auc.value, model.auc_with_all_words.value) == (0.5, 1)
    assert model.latency_s[0.1].value == pytest.approx(0.3, abs=0.001)
    assert model.intentions.recall == {"answer": 0, "question": 1}
    assert model.intentions.unweighted_average_recall == 0.5
