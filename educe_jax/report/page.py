"""report.html: one page that needs no other file and no network."""

from typing import Any

from educe_jax.evaluation.assessment import Assessment
from educe_jax.report import templating


def render(assessment: Assessment, metrics: dict[str, Any]) -> str:
    return templating.fill("page.html", scores=assessment.metrics)
