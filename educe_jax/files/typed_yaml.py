"""Reads YAML that a person has typed, and stops where YAML would lose part of a text."""

import logging
import re
from collections.abc import Collection
from typing import Any

import yaml

from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

_COMMENT = re.compile(r"( *)#([^\r\n\0]*)")
_LAYOUT = re.compile(r"(?m)^[ \xa0]*(-[ \xa0]+)?(\w+:[ \xa0]*)?")  # What precedes a line's value.
_SENTENCE_END = tuple(".!?…。！？")  # noqa: RUF001


def compose(text: str, path: str, text_keys: Collection[str]) -> yaml.Node | None:
    """It builds no objects, so `No` and `1.10` stay text, and no tag is obeyed.

    People's own words are the items of lists, and the values of `text_keys`.
    """
    # Mail and word processors put in no-break spaces, which YAML takes for letters.
    text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    try:
        return _Loader(text, path, text_keys).get_single_node()
    except yaml.MarkedYAMLError as error:
        # An open quote or bracket is noticed only far below the line that has it.
        is_open = any(kind in (error.context or "") for kind in ("quoted", "flow"))
        mark = (error.context_mark if is_open else error.problem_mark) or error.context_mark
        assert mark
        raise UserError(
            f"{path}, line {mark.line + 1}: {error.problem}. Indent with spaces, and put quotes "
            "around a text that holds a colon or begins with a symbol."
        ) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(f"{path}, line {line}: {error.reason}.") from error
    except RecursionError:
        raise UserError(f"{path} is nested too deeply.") from None


class _Loader(yaml.BaseLoader):
    def __init__(self, text: str, path: str, text_keys: Collection[str]) -> None:
        super().__init__(text)
        self._text, self._path, self._text_keys = text, path, text_keys

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        """`index` is an item's place in its list, or a value's key."""
        is_value = isinstance(index, yaml.ScalarNode) and index.value in self._text_keys
        if (is_value or isinstance(index, int)) and self.check_event(yaml.ScalarEvent):
            self._require_whole(self.peek_event())
        return super().compose_node(parent, index)

    def _require_whole(self, event: Any) -> None:
        place = f"{self._path}, line {event.start_mark.line + 1}"
        typed = self._text[event.start_mark.index : event.end_mark.index]
        if event.tag or (event.anchor and f"*{event.anchor}" not in self._text):
            raise UserError(f"{place}: put quotes around a text that begins with {typed[0]}.")
        if event.style not in ("|", ">") and re.search(r"\n\s*- ", typed):
            raise UserError(
                f"{place}: this text runs on into the next item. Line up the dashes, and put "
                "double quotes around a text that begins with a quote."
            )
        if event.style or not (comment := _COMMENT.match(self._text, event.end_mark.index)):
            return
        gap, rest = comment[1], comment[2].rstrip()
        if rest[:1].isspace() and (len(gap) > 1 or not typed or typed.endswith(_SENTENCE_END)):
            return
        advice = "Put quotes around a text with a #, or write a comment as `text  # comment`."
        if re.match(r"\S|\s*\d", rest) or rest.endswith(_SENTENCE_END):
            raise UserError(f"{place}: {'#' + rest!r} would be lost as a comment. {advice}")
        logger.warning("%s: %r is taken for a comment. %s", place, "#" + rest, advice)
