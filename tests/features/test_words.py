import gzip
import pickle

import numpy as np
import pytest

from turn_models.features.words import embedded_words
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import FIRST_WORD

SENTENCES = [["turn", "left"], ["turn", "right"], ["go", "left"], ["go", "on"]]


def words(text=None, given=None):
    return embedded_words(SENTENCES, "en", 100, (), text, given, seed=0)


def test_word2vec_has_100_dimensions_and_unknown_words_are_uniform():
    vocabulary, vectors = words()
    assert set(vocabulary) == {"turn", "left", "go"}
    assert vectors.shape == (FIRST_WORD + 3, 100)
    assert 0.24 < np.abs(vectors[:FIRST_WORD]).max() <= 0.25
    assert np.array_equal(words()[1], vectors)


def test_more_text_adds_its_words(tmp_path):
    (tmp_path / "more.txt.gz").write_bytes(gzip.compress("\ufeffGo North!\r\n\r\nnorth, right\r\n".encode()))
    assert set(words(text=tmp_path / "more.txt.gz")[0]) == {"turn", "left", "go", "north", "right"}


def test_the_users_vectors_keep_their_geometry(tmp_path):
    (tmp_path / "own.vec").write_text("3 2\nLeft 1 0\nright 1 0\nNorth 0 1\n")
    vocabulary, vectors = words(given=tmp_path / "own.vec")
    of = dict(zip(vocabulary, vectors[FIRST_WORD:].tolist(), strict=True))
    assert of["left"] == of["right"] != of["north"]
    assert np.abs(of["turn"]).max() <= 0.25


@pytest.mark.parametrize(
    ("content", "cause"), [(pickle.dumps({"a": 1}), "word2vec format"), ("1 2\n京都 1 0\n".encode(), "none of")]
)
def test_unusable_vectors_are_refused(tmp_path, content, cause):
    (tmp_path / "own.model").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        words(given=tmp_path / "own.model")
