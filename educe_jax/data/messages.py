"""What people wrote in a mail or a chat, without its wrapping."""

import codecs
import contextlib
import email
import email.policy
import re
from collections.abc import Callable
from typing import Any

import bs4

from educe_jax.data.tables.cells import parsed
from educe_jax.data.tables.formats import as_text

_MIME = re.compile(
    r"(?:From .*+\n)?(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+){0,200}?mime-version: *1\.0(?: \(.*\))?\s*\n",
    re.IGNORECASE,
)
_ENCODED_WORD = re.compile(r"=\?([\w-]+)\?(?=[bBqQ]\?)")
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_SPEAKER_KEYS = {"role", "from", "speaker", "author", "sender", "user"}
_CONTENT_KEYS = ("content", "text", "value", "message", "body", "parts")

# Mail programs name a narrow character set, and then write in the wider one that extends it.
_WIDER = {
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **{"euc_kr": "cp949", "shift_jis": "cp932", "iso2022_jp": "iso2022_jp_ext", "big5": "cp950"},
    **{"ascii": "utf-8", "iso8859-1": "cp1252", "iso8859-9": "cp1254"},
    **{"tis-620": "cp874", "iso8859-11": "cp874"},
}


def written(cell: Any, earlier_rules: bool = False) -> str:
    """A text cell as it is or, where it holds a chat or a whole mail, what people wrote there."""
    if isinstance(cell, str) and _LIST_OF_OBJECTS.match(cell) and _is_chat(turns := parsed(cell)):
        cell = turns
    text = as_text(_chat_text(cell) if isinstance(cell, list) else cell)
    return mail_text(text, earlier_rules) if is_mail(text) else text


def is_mail(text: str) -> bool:
    return bool(_MIME.match(text))


def mail_text(raw: bytes | str, earlier_rules: bool = False) -> str:
    """The subject and the body, decoded. `earlier_rules` read one part, in the charset it names."""
    content = raw.encode() if isinstance(raw, str) else raw.removeprefix(codecs.BOM_UTF8)
    content = re.sub(rb"\r(?!\n)", b"\n", content)  # The decoders know no lone carriage return.
    mail = email.message_from_bytes(content, policy=email.policy.default)

    def text_of(part: Any) -> str:
        payload, charset = part.get_payload(decode=True), part.get_content_charset("utf-8")
        if isinstance(raw, str) and not content.isascii() and payload in content:
            text = _decoded(payload, "utf-8")  # A cell was decoded with its table.
        else:
            text = _decoded(payload, charset if earlier_rules else _codec(charset))
        return _html_text(text) if part.get_content_subtype() == "html" else text

    if earlier_rules:
        body = mail.get_body(("plain", "html"))
        subject, text = mail.get("subject", ""), text_of(body) if body else ""
    else:
        subject, text = _subject(mail), _body(mail, text_of)
    return as_text(f"{subject}\n\n{text}".replace("\r\n", "\n").strip())


def _body(part: Any, text_of: Callable[[Any], str]) -> str:
    """Every text that is no attachment, in order. Of one in two forms, the plain one if filled."""
    if part.is_attachment():
        return ""
    if not part.is_multipart():
        is_text = part.get_content_type() in ("text/plain", "text/html")
        return text_of(part).strip() if is_text else ""
    parts = part.get_payload()
    if part.get_content_subtype() == "alternative":
        plain_first = sorted(parts, key=lambda one: one.get_content_type() != "text/plain")
        return next(filter(None, (_body(one, text_of) for one in plain_first)), "")
    # Some programs mark an attached file only by giving it a name.
    unnamed = [one for one in parts if one is parts[0] or not one.get_filename()]
    return "\n\n".join(filter(None, (_body(one, text_of) for one in unnamed)))


def _subject(mail: Any) -> str:
    raw = next((value for name, value in mail.raw_items() if name.lower() == "subject"), "")
    if not raw.isascii():  # Bare bytes, which can only be in the body's character set.
        charset = next(filter(None, mail.get_charsets()), "utf-8")
        written = raw.encode(errors="surrogateescape")
        raw = _decoded(written, "utf-8", _codec(charset))
    widened = _ENCODED_WORD.sub(lambda word: f"=?{_codec(word[1])}?", "".join(raw.splitlines()))
    return str(email.policy.default.header_factory("subject", widened))


def _codec(charset: str) -> str:
    """Python's name for what a mail means by this one."""
    name = re.sub(r"^x-|-i$", "", charset.lower()).replace("windows-", "cp")
    for spelling in (charset, name):
        with contextlib.suppress(LookupError, ValueError):
            found = codecs.lookup(spelling).name
            return _WIDER.get(found, found)
    return "utf-8"


def _decoded(payload: bytes, *likeliest: str) -> str:
    encodings = [*likeliest, "utf-8", "windows-1252"]
    return bs4.UnicodeDammit(payload or b" ", user_encodings=encodings).unicode_markup or ""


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
