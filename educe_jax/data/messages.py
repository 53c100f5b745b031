"""What people wrote in a mail or a chat, without its wrapping or the messages that it quotes."""

import codecs
import email
import email.policy
import logging
import re
from collections.abc import Callable
from typing import Any

import bs4

from educe_jax.data.tables.cells import parsed
from educe_jax.data.tables.formats import as_text

logger = logging.getLogger(__name__)

_MIME = re.compile(
    r"(?:From .*+\n)?(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+){0,200}?mime-version: *1\.0(?: \(.*\))?\s*\n",
    re.IGNORECASE,
)
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_SPEAKER_KEYS = {"role", "from", "speaker", "author", "sender", "user"}
_CONTENT_KEYS = ("content", "text", "value", "message", "body", "parts")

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


def written(cell: Any) -> str:
    """A text cell as it is or, where it holds a chat or a whole mail, what people wrote there."""
    if isinstance(cell, str) and _LIST_OF_OBJECTS.match(cell) and _is_chat(turns := parsed(cell)):
        cell = turns
    text = as_text(_chat_text(cell) if isinstance(cell, list) else cell)
    return mail_text(text) if is_mail(text) else text


def is_mail(text: str) -> bool:
    return bool(_MIME.match(text))


def mail_text(raw: bytes | str) -> str:
    """The subject and the body, decoded. Of a body in two forms, the plain one."""
    content = raw.encode() if isinstance(raw, str) else raw.removeprefix(codecs.BOM_UTF8)
    content = re.sub(rb"\r(?!\n)", b"\n", content)  # The decoders know no lone carriage return.
    mail, text = email.message_from_bytes(content, policy=email.policy.default), ""
    if body := mail.get_body(("plain", "html")):
        payload: Any = body.get_payload(decode=True)
        encodings = [body.get_content_charset("utf-8"), "utf-8", "windows-1252"]
        if isinstance(raw, str) and not content.isascii() and payload in content:
            encodings = ["utf-8"]  # A table's cell was decoded with the table, whatever it says.
        text = bs4.UnicodeDammit(payload or b" ", user_encodings=encodings).unicode_markup or ""
        text = _html_text(text) if body.get_content_subtype() == "html" else text
    return as_text(f"{mail.get('subject', '')}\n\n{text}".replace("\r\n", "\n").strip())


def _html_text(html: str) -> str:
    page = bs4.BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for tag in page.find_all(("br", "p", "div", "li", "td", "h1", "h2", "h3", "title")):
        tag.insert(0, "\n")
        tag.append("" if tag.name == "br" else "\n")
    return page.get_text().strip()


def _is_chat(value: Any) -> bool:
    """Other JSON, such as a customer may paste, stays as it is."""
    turns = value if isinstance(value, list) else []
    are_turns = all(isinstance(turn, dict) and _SPEAKER_KEYS & turn.keys() for turn in turns)
    return are_turns and bool(_content(turns))


def _chat_text(turns: list[Any]) -> str:
    """A paragraph for each turn. One that breaks off gets a full stop, to end its sentence."""
    if all(isinstance(turn, str) and " " not in turn for turn in turns):
        return " ".join(turns)  # A text that was cut into words.
    contents = filter(None, (_content(turn).strip() for turn in turns))
    text = "\n\n".join(content + "." * content[-1].isalnum() for content in contents)
    return text or as_text(turns)


def _content(value: Any) -> str:
    """A turn's content may itself be a list of parts, of which images have no text."""
    if isinstance(value, list):
        return " ".join(filter(None, map(_content, value)))
    if isinstance(value, dict):
        return _content(next((value[key] for key in _CONTENT_KEYS if key in value), None))
    return "" if value is None else str(value)


def without_quoted(text: str) -> str:
    """Spaces take the place of quoted messages, so that offsets hold. A bare quotation stays."""
    if "\n" not in text and "--" not in text:  # Most texts, for which the search would be wasted.
        return text
    new = _QUOTED.sub(lambda match: re.sub(r"\S", " ", match[0]), text).rstrip()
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
