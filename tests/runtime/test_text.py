import random
import subprocess
import sys

import pytest

from turn_models.runtime.inputs.text import detect_language, normalize, tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  It’s OK, isn't it?  ", "it's ok isn't it"),
        ("'quoted' dogs' uh-huh", "quoted dogs uh huh"),
        ("ＡＢＣ１２３、ｿｳﾃﾞｽｰ。", "abc123 ソウデスー"),
        ("cafe\u0301 co\u00adop", "café coop"),
        ("हिन्दी में।", "हिन्दी में"),
        ("?!", ""),
    ],
)
def test_normalize(text, expected):
    assert normalize(text) == expected


def test_normalizing_twice_changes_nothing():
    generator = random.Random(0)
    for _ in range(2000):
        text = "".join(generator.choices("aZİß'’ -.ｶﾞ゛\u0301\u200d㍿½京", k=6))
        assert normalize(normalize(text)) == normalize(text)


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["", "東京大学工学部の iPhone", "ok"], "ja"),
        (["我去了京都"], "zh"),
        (["we ate すし for lunch and for dinner"], "en"),
        (["안녕하세요"], "ko"),
        (["привет"], "ru"),
        ([], "en"),
    ],
)
def test_language_is_told_from_the_script(texts, language):
    assert detect_language(texts) == language


def test_spacing_changes_no_japanese_token():
    tokens = tokenize("京都に行きました。", "ja")
    assert tokens == ["京都", "に", "行き", "まし", "た"]
    assert tokenize("京 都に　行きま した", "ja-JP") == tokens
    assert tokenize("。", "ja") == []


def test_other_scripts_give_characters_or_words():
    assert tokenize("我去 了 Kyoto。", "zh") == ["我", "去", "了", "kyoto"]
    assert tokenize("I'm DONE.", "en") == ["i'm", "done"]


def test_english_does_not_load_the_japanese_tokenizer():
    code = (
        "import sys, turn_models.runtime.inputs.text as text; text.tokenize('a', 'en'); print('nagisa' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
