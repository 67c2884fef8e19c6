"""Offline pages: one file with no script, in which whatever a user wrote stays text."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from turn_models import files


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render one of `templates/`. They extend page.html, and show tables and plots with the macros in parts.html."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("turn_models.evaluation.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    files.write_text(path, environment.get_template(template).render(values))
