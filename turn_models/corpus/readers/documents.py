"""A user's file as text, JSON or XML, gzipped or not, within stated limits."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import chardet

from turn_models.runtime.errors import InputError

MAX_FILE_BYTES = 200_000_000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# With more single-byte encodings to choose from, short Western text is often taken for one of them.
_USUAL = ("ascii", "cp932", "cp1252", "euc-jp", "gb18030", "cp949")


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    too_large = InputError(f"{path}: the file is over {MAX_FILE_BYTES // 10**6} MB. Split it into smaller files.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be unpacked ({error}). Copy it again, or remove .gz from its name.") from None
    if len(content) > MAX_FILE_BYTES:
        raise too_large
    return content


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text with no byte-order mark, and with \\n ending each line."""
    content = read_bytes(path)
    allowed = _UNICODE if encoding else _UNICODE + _USUAL
    found = chardet.detect(
        content, include_encodings=allowed, no_match_encoding=None, max_bytes=MAX_FILE_BYTES, compat_names=False
    )
    try:
        text = content.decode(found["encoding"] or encoding or "utf-8")
    except UnicodeError:
        raise InputError(f"{path}: its encoding is not plain. Save it as UTF-8, or give --encoding.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, parse_float=_number)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {first_line + error.lineno - 1}: not JSON ({error.msg}). Correct it.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply or holds a huge number. Export it again.") from None


def _number(written: str) -> float:
    """Speaker 1.0 is speaker 1."""
    number = float(written)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def read_xml(path: Path) -> ElementTree.Element:
    content = read_bytes(path)
    try:
        return ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not well-formed XML ({error}). Save it again from its editor, as UTF-8.") from None
