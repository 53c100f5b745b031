"""An explanation as a fragment of HTML, for `_repr_html_`."""

from educe_jax.report import templating
from educe_jax.runtime.explanations import Record


def explanation_html(text: str, record: Record) -> str:
    """It brings its own styles, which reach nothing else in the notebook."""
    return templating.fill("notebook.html", text=text, record=record)
