"""Writes docs/flags.md from the commands' own settings: python -m tools.write_flags_page"""

import importlib
from pathlib import Path

from turn_models.cli import flags
from turn_models.cli.main import COMMANDS
from turn_models.corpus.settings import CorpusSettings
from turn_models.options import declared

PAGE = Path(__file__).parent.parent / "docs" / "flags.md"
_OPENING = """# Flags

Every command takes `--flagfile=FILE`, with a flag on each line; later flags win. `--noNAME` switches a flag off. A
mistake ends with exit status 2. `python -m tools.write_flags_page` writes this page from what `--help` shows.
"""


def page() -> str:
    groups = {"Reading a corpus": (CorpusSettings, "These flags belong to several commands.")}
    for name, summary in COMMANDS.items():
        groups[f"`{name}`"] = importlib.import_module(f"turn_models.cli.{name}").SETTINGS, summary
    parts = [_OPENING]
    for title, (settings, summary) in groups.items():
        bases = {other: base for other, (base, _) in groups.items() if base in settings.__mro__[1:]}
        inherited = {field.name for base in bases.values() for field, _ in declared(base)}
        summary += f" It also takes the flags under {' and '.join(bases)}." * bool(bases)
        rows = (
            f"| `--{field.name}` | {flags.explain(field).replace('|', 'or')} |\n"
            for field, _ in declared(settings)
            if field.name not in inherited
        )
        parts.append(f"## {title}\n\n{summary}\n\n| Flag | Meaning |\n|---|---|\n{''.join(rows)}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
