import csv
import gzip
import random

import pytest

from turn_models.corpus.readers import documents
from turn_models.corpus.readers.tables import parse_number, read_table, write_table
from turn_models.runtime.errors import InputError


def test_rows_keep_their_line_numbers(tmp_path):
    path = tmp_path / "acts.csv"
    path.write_text('My acts\n\nAct; Intention Name ;\nsd;"two\nlines";\n;;\nqy\n')
    rows = [(row.line, row["act"], row["intention_name"]) for row in read_table(path, ["act"])]
    assert rows == [(4, "sd", "two\nlines"), (7, "qy", "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n1,2\n", "no header with the columns a, b"),
        ("a,b\n1,2,3\n", "line 2: 3 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "line 2: a quoted cell runs on"),
        ("a,b,A\n1,2,3\n", "two columns are named a"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", ["a", "b"])


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["a", "b", "c", "d"], [["=1+1", "@SUM(A1)", -0.5, "-0.25"]])
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1] == ["'=1+1", "'@SUM(A1)", "-0.5", "-0.25"]


def test_what_is_written_is_read_again(tmp_path):
    generator = random.Random(0)
    texts = ["".join(generator.choices("=+-@'\",; aあé", k=5)).strip() for _ in range(500)]
    write_table(tmp_path / "t.csv", ["number", "text"], enumerate(texts))
    assert [row["text"] for row in read_table(tmp_path / "t.csv")] == texts


@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        ("ユーザー,はい", ["utf-8", "utf-8-sig", "utf-16", "cp932"]),
        ("主人,①髙橋さん～", ["utf-8", "cp932"]),
        ("René,déjà vu… c’est ça", ["utf-8", "cp1252"]),
        ("Ann,it’s fine", ["utf-8", "cp1252"]),
        ("Muë,Râmô-Geçvôlô", ["utf-8"]),
        ("Jürgen,schön grüßen", ["utf-8", "cp1252"]),
    ],
)
def test_usual_encodings(tmp_path, text, encodings):
    for encoding in encodings:
        (tmp_path / "t.csv").write_bytes(f"speaker,text\r\n{text}\r\n".encode(encoding))
        assert ",".join(read_table(tmp_path / "t.csv")[0].cells.values()) == text, encoding


@pytest.mark.parametrize(("text", "encoding"), [("はい", "euc-jp"), ("京都", "cp932"), ("привет", "cp1251")])
def test_the_flag_names_the_encoding_of_files_that_are_not_unicode(tmp_path, text, encoding):
    for saved_as in (encoding, "utf-8", "utf-16"):
        (tmp_path / "t.csv").write_bytes(f"speaker,text\nA,{text}\n".encode(saved_as))
        assert read_table(tmp_path / "t.csv", encoding=encoding)[0]["text"] == text


def test_numbers():
    assert [parse_number(cell) for cell in ("1,5", "１.５", "-2e-1", "nan", "1e999", "1_0", "")] == [1.5, 1.5, -0.2] + [
        None
    ] * 4


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(documents.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over 200 MB"):
        read_table(tmp_path / "t.csv")


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(bytes(10_000_000)) * 1000)
    with pytest.raises(InputError, match="over 200 MB"):
        read_table(tmp_path / "t.csv.gz")
