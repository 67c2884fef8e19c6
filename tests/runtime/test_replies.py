import pytest

from turn_models.runtime.replies import takes_turn


@pytest.mark.parametrize(
    ("language", "text", "so_far", "in_the_end"),
    [
        ("en", "Mm-hmm, okay.", False, False),
        ("en", "uh", False, False),
        ("en", "i", False, True),
        ("en", "yeah but", True, True),
        ("en-GB", "no", True, True),
        ("ja", "そう です ね", False, False),
        ("ja", "ちょっと待って", True, True),
        ("de", "ja genau", False, False),
        ("de", "nein das stimmt nicht", True, True),
    ],
)
def test_which_words_take_the_turn(language, text, so_far, in_the_end):
    assert [takes_turn(text, language, finished) for finished in (False, True)] == [so_far, in_the_end]
