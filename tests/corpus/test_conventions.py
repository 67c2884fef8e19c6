import pytest

from turn_models.corpus.readers.conventions import clean, without_chat_codes


@pytest.mark.parametrize(
    ("transcript", "words"),
    [
        ("(F えー)", "えー"),
        ("（Ｆ　あの）京都<H>に(P 300)行く。", "あの京都に 行く"),
        ("(L (F ま)(W ゼーイン;全員)で)", "ま全員で"),
        ("(? 位置,一)(D こ)", "位置こ"),
        ("本{を||}机{に||は}置く", "本机は置く"),
        ("(I think) so", "i think so"),
        ("<UNSURE>Since</UNSURE> Monday (laughs).", "since monday"),
        ("$unc$two", "two"),
        ("[laughter-really] wh[at]- them_1 [lem'guini/linguini]", "really wh them lem'guini"),
        ("{F Uh, } ye::ah (0.5) ((cough)) no", "uh yeah no"),
        ("laugh", "laugh"),
        (".hh so °h ((points at the map)) the ri↑ver wa(h)s", "so the river was"),
        ("(( the old mill )) ((i guess))", "the old mill i guess"),
        ("(%HESITATION) well", "uh well"),
        ("(笑 そうです)", "そうです"),
    ],
)
def test_tags_leave_the_words(transcript, words):
    assert clean(transcript).text == words


@pytest.mark.parametrize(
    "mark",
    ["[noise]", "<笑>", "(L)", "（笑）", "(P)", "*laughs*", "ggg", "sil", "{cough}", "...", "°hhh", "hh°", "((waves))"],
)
def test_noise_is_not_speech(mark):
    assert clean(mark) is None


@pytest.mark.parametrize(
    "mark", ["", "(?)", "<unk>", "<UNIN/>", "<INAUDIBLE_SPEECH/>", "xxx", "(( ))", "[inaudible]", "[PII]"]
)
def test_unknown_words_are_speech(mark):
    assert clean(mark) == ("", False)


def test_a_tag_marks_a_backchannel():
    assert clean("(BC うん)") == ("うん", True)
    assert clean("right [bc]") == ("right", True)


def test_chat_keeps_what_was_spoken():
    line = "&-um <I do> [//] I do n't (.) want 0the ice+cream &=laughs (be)cause no:@i [: not] +..."
    assert clean(without_chat_codes(line)).text == "um i do i don't want ice cream cause no"
    assert clean(without_chat_codes("0 [=! nods]")) is None
