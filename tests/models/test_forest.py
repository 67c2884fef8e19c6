import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

from turn_models.corpus.dialogue import Dialogue, Segment
from turn_models.corpus.intentions import INTENTIONS
from turn_models.corpus.labels import LabelRules, label_utterances
from turn_models.features.turn_history import WIDTH, turn_history
from turn_models.models.forest import DEPTH, as_network


def test_the_stored_trees_answer_as_scikit_learns_do():
    random = np.random.default_rng(0)
    features = random.normal(size=(700, WIDTH)).astype(np.float32)
    is_end = features[:, 0] * features[:, 1] + random.normal(size=700) > 0
    forest = RandomForestClassifier(20, max_depth=DEPTH, class_weight="balanced", random_state=0)
    forest.fit(features[:500], is_end[:500])
    logits = as_network(forest.estimators_).heads["forest"]({"turn_history": features[500:]})["end"]
    assert expit(logits.numpy()[:, 0]) == pytest.approx(forest.predict_proba(features[500:])[:, 1], abs=2e-4)


def test_relative_turn_length_and_floor_control():
    # A  |--2 s--|        |1 s|--3 s--|
    # B           |--6 s--|             |1 s|
    rows = [
        ("A", 0, 2, "where to", "qy"),
        ("B", 2, 8, "we went to kyoto by train", "sd"),
        ("A", 8, 9, "me too", "sd"),
        ("A", 9, 12, "it is the best", "sv"),
        ("B", 12, 13, "yes it is", "aa"),
    ]
    history = turn_history(
        label_utterances(Dialogue("talk", tuple(Segment(*row) for row in rows)), LabelRules.load("en"))
    )
    assert np.flatnonzero(history[3, :-4]).tolist() == [INTENTIONS.index("opinion"), 7 + INTENTIONS.index("statement")]
    # A's turn so far has 4 s and 6 words against 2 s and 2 words before, and A had a quarter of the earlier floor.
    assert history[3, -4:] == pytest.approx([2, 3, 0.25, 0.25])
    assert history[0, -4:] == pytest.approx([1, 1, 0.5, 0.5])
