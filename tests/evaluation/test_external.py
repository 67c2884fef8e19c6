import pytest

from benchmarks.reporting import simulated_detector, simulated_pauses
from turn_models.evaluation.peers.external import ScoreFile, external_peer
from turn_models.evaluation.report.document import write_events
from turn_models.runtime.errors import InputError

PAUSES = simulated_pauses(1, 2)
FIRST_S, SECOND_S = (round(pause.ipu.end_s, 2) for pause in PAUSES)
HEADER = "dialogue,speaker,end_s,p_end"


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "peer.csv").write_text("\n".join(lines))
        return ScoreFile(tmp_path / "peer.csv").scores(PAUSES)

    return read


def test_rows_are_matched_in_any_order_from_a_european_spreadsheet(read):
    rows = [f"user;dialogue0;{SECOND_S};0.9", "user;elsewhere;1;1", f"user;dialogue0;{FIRST_S};0.25"]
    scores = read("Scores", "Speaker;Dialogue;End (s);P_end", *(row.replace(".", ",") for row in rows))
    assert scores.p_end == pytest.approx([0.25, 0.9])


def test_a_score_holds_from_its_time_into_the_pause(read):
    first = [f"dialogue0,user,{FIRST_S},{p_end},{time_s}" for p_end, time_s in [(0.8, 0.6), (0.3, 0.1), (0.1, 0)]]
    scores = read(HEADER + ",silence_s", *first, f"Dialogue0,USER,{SECOND_S},0.9,")
    assert scores.from_s.tolist() == [0.2, 0.6, 0.2]
    assert scores.p_end == pytest.approx([0.3, 0.9])
    with pytest.raises(InputError, match=r"no score by silence_s 0\.2"):
        read(HEADER + ",silence_s", *first, f"dialogue0,user,{SECOND_S},0.9,0.5")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"dialogue0,user,{SECOND_S + 0.1},0.5", r"no score for 1 of the 2 pauses, such as dialogue 'dialogue0'"),
        (f"dialogue0,user,{SECOND_S},75", "line 3: p_end is '75'. Give a probability"),
        (f"dialogue0,user,{SECOND_S},nan", "line 3: p_end is 'nan'"),
        ("dialogue0,user,,0.5", "line 3: end_s is ''"),
        (f"dialogue0,user,{FIRST_S},0.6", "line 3: this pause already has another p_end"),
    ],
)
def test_a_mistake_is_named(read, row, message):
    with pytest.raises(InputError, match=message):
        read(HEADER, f"dialogue0,user,{FIRST_S},0.5", row)


def test_the_policy_comes_from_validation_rows_where_the_file_has_them(tmp_path):
    pauses, path = simulated_pauses(4, 30), tmp_path / "peer.csv"
    for scored, where in [(pauses, "on validation"), (pauses[60:], "on other test dialogues")]:
        write_events(path, simulated_detector("model", scored, 1))
        assert where in external_peer(path, pauses[:60], pauses[60:], 0.1).notes[-1]
