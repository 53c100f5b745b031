"""Fills the HTML templates."""

from typing import Any

import jinja2

from educe_jax.report import highlights, wording
from educe_jax.report.escaping import printable

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("educe_jax.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals.update(highlights=highlights, wording=wording)
_ENVIRONMENT.filters.update(
    percent=wording.percent, number=wording.number, signed=wording.signed, count="{:,}".format
)


def fill(template: str, **values: Any) -> str:
    """Also spells out control characters, and the half characters that UTF-8 cannot hold."""
    return printable(_ENVIRONMENT.get_template(template).render(values).replace("\r\n", "\n"))
