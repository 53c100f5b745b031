"""Fills the HTML templates."""

from typing import Any

import jinja2
from markupsafe import Markup

from educe_jax.report import legend, wording
from educe_jax.report.escaping import printable


def _label(name: str) -> Markup:
    """A name keeps its own direction of writing, and may break after an underscore."""
    return Markup("<bdi>{}</bdi>").format(Markup("_<wbr>").join(name.split("_")))


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("educe_jax.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals.update(colours=legend.COLOURS, wording=wording)
_ENVIRONMENT.filters.update(
    percent=wording.percent, number=wording.number, signed=wording.signed, count="{:,}".format
)
_ENVIRONMENT.filters["label"] = _label


def fill(template: str, **values: Any) -> str:
    """Also spells out control characters, and the half characters that UTF-8 cannot hold."""
    return printable(_ENVIRONMENT.get_template(template).render(values).replace("\r\n", "\n"))
