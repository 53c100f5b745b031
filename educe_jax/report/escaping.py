"""Keeps users' text text, wherever it is shown. HTML is escaped by the templates."""

import re

# Control codes, overrides of writing direction, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out what a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """Puts an apostrophe before what a spreadsheet would take for a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula and not re.fullmatch(r"[+-]\d+([.,]\d+)?", text) else text
