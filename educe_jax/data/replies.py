"""Blanks the earlier messages that a reply quotes."""

import logging
import re
from collections.abc import Callable

from educe_jax.data.examples import COLUMN_END

logger = logging.getLogger(__name__)

# As mail programs begin an earlier message, in the commoner languages of the Latin alphabet.
_WROTE = (
    r"(?:On|Am|Le|El|Em|Op|Il|Den)[ ](?=.{0,80}\d)(?:.{0,200}\n)??.{0,200}?"
    r"\b(?:wrote|schrieb|écrit|escribió|escreveu|schreef|scritto|skrev)\b.{0,200}:[ \r]*\n"
)
_HEADERS = r"\*?(?:From|Von|De|Van|Da|Fra|Från)[ ]?:.*+\n(?:\*?\w[\w -]{0,20}:.*+\n){2}"
_QUOTED = re.compile(
    rf"""^(?:{_WROTE}\s*+)?(?:>(?:[ >].*+|\r?)(?:\n|\Z))++  # Marked lines; an answer may follow.
    | (?:^{_WROTE} | (?<!-)-{{2,}}+[ ]?(?:Original|Forwarded)[ ][Mm]essage[ ]?--
        | ^(?:[-_]{{2}}.{{0,80}}\n\s{{0,4}})?{_HEADERS}) (?s:.*)  # Unmarked, so all the rest.""",
    re.MULTILINE | re.VERBOSE,
)


def without_quoted(text: str) -> str:
    """Spaces take the place of quoted messages, so that offsets hold. A bare quotation stays."""
    if "\n" not in text and "--" not in text:  # Most texts, for which the search would be wasted.
        return text
    new = COLUMN_END.join(map(_blanked, text.split(COLUMN_END))).rstrip()
    return new if new and new != text.rstrip() else text


def reply_filter(source: object, quoted_replies: str | None) -> Callable[[str], str]:
    """Treats the texts of one `source` as --quoted_replies says. Without it, warns once."""

    def treat(text: str) -> str:
        nonlocal quoted_replies
        if quoted_replies is None and without_quoted(text) != text:
            logger.warning(
                "%s: a quoted earlier message may decide the label, as in %r. Pass "
                "--quoted_replies=drop to read only the new message, or =keep to read all.",
                *(source, text[:60]),
            )
            quoted_replies = "keep"
        return without_quoted(text) if quoted_replies == "drop" else text

    return treat


def _blanked(column: str) -> str:
    return _QUOTED.sub(lambda match: re.sub(r"\S", " ", match[0]), column)
