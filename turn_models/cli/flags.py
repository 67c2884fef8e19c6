"""Turns a command line, with its flagfiles, into a settings object."""

import difflib
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any, TypeVar

from absl import flags

from turn_models.options import REQUIRED, Settings, declared
from turn_models.runtime.errors import InputError

S = TypeVar("S", bound=Settings)

_DEFINE: dict[type, Callable[..., Any]] = {
    str: flags.DEFINE_string,
    Path: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    tuple: flags.DEFINE_list,
}


def parse(settings: type[S], arguments: Sequence[str], positional: str | None = None) -> S:
    """`positional` names the one field that may also be given without a flag."""
    defined = flags.FlagValues()
    for field, kind in declared(settings):
        _DEFINE[kind](field.name, None, field.metadata["help"], flag_values=defined, module_name=__name__)
    try:
        # Some editors start a flagfile with a byte-order mark, which hides a first flag or comment from absl.
        lines = (line.lstrip("\ufeff") for line in defined.read_flags_from_files(list(arguments)))
        rest = defined(["", *(line for line in lines if line in arguments or line[:1] not in ("", "#"))])[1:]
    except flags.UnrecognizedFlagError as error:
        close = difflib.get_close_matches(error.flagname, list(defined), 1)
        remedy = f"Did you mean --{close[0]}?" if close else "--help lists the flags."
        raise InputError(f"--{error.flagname} is not a flag of this command. {remedy}") from None
    except (flags.Error, UnicodeDecodeError) as error:
        raise InputError(f"{error}. --help lists the flags; a flagfile is UTF-8 with one flag a line.") from None

    given = {name: value for name, value in defined.flag_values_dict().items() if value is not None}
    if positional and rest and positional not in given:
        given[positional] = rest.pop(0)
    if rest:
        raise InputError(f"Unexpected argument {rest[0]!r}. Flags are written --name=value.")
    for field, _ in declared(settings):
        if field.default is REQUIRED and not given.get(field.name):
            raise InputError(f"--{field.name} is required. {field.metadata['help']}")
    return settings(**given)


def describe(settings: type[Settings]) -> str:
    """The flags as `--help` lists them, the required ones first."""
    lines = []
    for field, _ in sorted(declared(settings), key=lambda entry: entry[0].default is not REQUIRED):
        text = explain(field)
        lines.append(textwrap.fill(text, 110, initial_indent=f"  --{field.name:<22} ", subsequent_indent=" " * 27))
    return "\n".join([*lines, f"  --{'flagfile':<22} A file of flags, one a line. Later flags win."])


def explain(field: Field[Any]) -> str:
    text = field.metadata["help"]
    if field.metadata["choices"]:
        text += f" One of: {', '.join(map(str, field.metadata['choices']))}."
    if field.default is REQUIRED:
        text += " Required."
    elif field.default not in (None, ()):
        default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        text += f" Default: {default}."
    return text
