"""Settings are frozen dataclasses whose fields are also the flags, so each is declared once."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from turn_models.runtime.errors import InputError

REQUIRED: Any = dataclasses.MISSING


def option(
    default: Any, help: str, *, choices: Sequence[Any] = (), low: float = -math.inf, high: float = math.inf
) -> Any:
    """A field of type str, Path, int, float, bool or tuple[str, ...], or one of them `| None`."""
    return dataclasses.field(default=default, metadata={"help": help, "choices": choices, "range": (low, high)})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks choices and ranges, for flags and Python callers alike, and takes strings for paths."""

    def __post_init__(self) -> None:
        for field, kind in declared(type(self)):
            value = getattr(self, field.name)
            if value is None:
                continue
            if kind is Path:
                path = Path(os.path.expanduser(value))  # noqa: PTH111 - Path's own fails on an unknown `~name`
                object.__setattr__(self, field.name, path)
            elif kind is tuple:
                object.__setattr__(self, field.name, (value,) if isinstance(value, str) else tuple(map(str, value)))
            choices, (low, high) = field.metadata["choices"], field.metadata["range"]
            if choices and value not in choices:
                raise InputError(f"--{field.name}={value} is not known. Use one of: {', '.join(map(str, choices))}.")
            if kind in (int, float) and not low <= value <= high:
                raise InputError(f"--{field.name}={value} is out of range. Give a value from {low:g} to {high:g}.")

    def values(self) -> dict[str, Any]:
        """The fields as JSON values, with absolute paths."""
        plain = dataclasses.asdict(self)
        return {name: str(value.absolute()) if isinstance(value, Path) else value for name, value in plain.items()}

    def flagfile(self) -> str:
        """The text of a flagfile that gives these settings again."""
        return "".join(
            f"--{name}={','.join(value) if isinstance(value, tuple) else value}\n"
            for name, value in self.values().items()
            if value not in (None, ())
        )


def declared(settings: type[Settings]) -> Iterator[tuple[dataclasses.Field[Any], type]]:
    """Each field with its bare type: `int` for `int | None`, `tuple` for `tuple[str, ...]`."""
    hints = typing.get_type_hints(settings)
    for field in dataclasses.fields(settings):
        kind = hints[field.name]
        if isinstance(kind, types.UnionType):
            kind = typing.get_args(kind)[0]
        yield field, typing.get_origin(kind) or kind
