"""However a corpus is saved, labels that were tossed by a coin cannot be predicted."""

import numpy as np
import pytest

from benchmarks import coin_flips
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.metrics.classification import auc


@pytest.fixture(scope="module")
def spoken():
    return coin_flips.real_ipus("demo", 6)


@pytest.mark.parametrize("form", coin_flips.FORMS)
def test_the_model_scores_at_chance(spoken, tmp_path, form):
    dialogues = 10 if "copies" in form else 16
    metrics = coin_flips.figures(tmp_path, form, spoken, dialogues, unseen=16, epochs=6, calibration_folds=0)
    assert metrics["data"]["pauses"] > 400
    assert metrics["model"]["auc"]["value"] == pytest.approx(0.5, abs=0.085)  # three standard errors
    assert metrics["verdict"]["outcome"] != "sooner"


@pytest.mark.parametrize("form", ["words mixed", "words crosstalk"])
def test_no_reply_is_heard_and_what_is_withheld_tells_nothing(spoken, tmp_path, form):
    dialogues = load_corpus(CorpusSettings(corpus=coin_flips.write_corpus(tmp_path, form, spoken, 60))).dialogues
    pauses = [pause for dialogue in dialogues for pause in dialogue.pauses]
    audible = np.array([pause.audible for pause in pauses])
    assert not any(pause.audible for pause in pauses if pause.gap_s < 0)
    assert 0.4 < audible.mean() < 0.8
    assert auc([pause.is_end for pause in pauses], audible) == pytest.approx(0.5, abs=0.035)
