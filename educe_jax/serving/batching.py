"""Shares the model among requests, so that a short one never waits for a long one."""

import asyncio
import collections
import dataclasses
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from fastapi import HTTPException

from educe_jax.runtime.explanations import Record

logger = logging.getLogger(__name__)

Explain = Callable[[list[str]], list[Record]]

_SMALLEST_SIZE, _SIZE_STEP, _LARGEST_SLICE = 2_000, 4, 20_000  # Sizes are in characters.
_LEAST_COST = 20  # Even an empty text has a record.
_CLOSED = "The server is shutting down."


def _later(status: int, cause: str) -> HTTPException:
    return HTTPException(status, f"{cause} Try again.", {"Retry-After": "1"})


@dataclasses.dataclass(eq=False)
class _Request:
    texts: Sequence[str]
    answer: asyncio.Future[list[Record]]
    records: list[Record] = dataclasses.field(default_factory=list)
    taken: int = 0

    def accept(self, record: Record | None) -> None:
        """The next text's record, or None if that text failed."""
        if self.answer.done():
            return
        if record is None:
            detail = (
                f"The model failed on texts[{len(self.records)}]. The server's log has the cause."
            )
            self.answer.set_exception(HTTPException(500, detail))
            return
        self.records.append(record)
        if len(self.records) == len(self.texts):
            self.answer.set_result(self.records)


class Batcher:
    """Use it from one event loop. Cancelling a call drops the texts that are left of it."""

    def __init__(self, explain: Explain, max_texts: int, max_characters: int) -> None:
        self._explain = explain
        self._lanes: dict[tuple[int, int], _Lane] = {}
        self._max_texts, self._max_characters = max_texts, max_characters
        self._open: set[_Request] = set()
        self._texts = self._characters = 0  # Of the open requests.
        self._is_closed = False

    async def explain(self, texts: Sequence[str]) -> list[Record]:
        if self._is_closed:
            raise _later(503, _CLOSED)
        if not texts:
            return []
        cost = sum(map(_cost, texts))
        is_full = self._texts + len(texts) > self._max_texts
        is_full |= self._characters + cost > self._max_characters
        if self._open and is_full:
            raise _later(429, "The queue is full (--max_queue).")
        request = _Request(texts, asyncio.get_running_loop().create_future())
        self._open.add(request)
        self._texts += len(texts)
        self._characters += cost
        self._lane(cost, max(map(len, texts))).add(request)
        try:
            return await request.answer
        finally:
            self._open.remove(request)
            self._texts -= len(texts)
            self._characters -= cost

    def close(self) -> None:
        """Fails every open request, and every later one."""
        self._is_closed = True
        for request in self._open:
            if not request.answer.done():
                request.answer.set_exception(_later(503, _CLOSED))

    def _lane(self, cost: int, longest: int) -> "_Lane":
        """A text cannot be divided, so only requests alike in both sizes share a thread."""
        sizes = _rounded_up(cost), _rounded_up(longest)
        if sizes not in self._lanes:
            self._lanes[sizes] = _Lane(self._explain, min(sizes[0], _LARGEST_SLICE))
        return self._lanes[sizes]


class _Lane:
    """One thread, which works in slices. A slice takes a text from each request in turn."""

    def __init__(self, explain: Explain, slice_characters: int) -> None:
        self._explain, self._slice_characters = explain, slice_characters
        self._waiting: collections.deque[_Request] = collections.deque()
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    def add(self, request: _Request) -> None:
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while taken := self._next_slice():
            texts = [text for _, text in taken]
            found = await asyncio.wrap_future(self._thread.submit(self._records, texts))
            for (request, _), record in zip(taken, found, strict=True):
                request.accept(record)

    def _next_slice(self) -> list[tuple[_Request, str]]:
        taken, room = [], self._slice_characters
        while self._waiting and room > 0:
            if (request := self._waiting.popleft()).answer.done():
                continue
            text = request.texts[request.taken]
            taken.append((request, text))
            request.taken += 1
            room -= _cost(text)
            if request.taken < len(request.texts):
                self._waiting.append(request)
        return taken

    def _records(self, texts: list[str]) -> Sequence[Record | None]:
        try:
            return self._explain(texts)
        except BaseException as error:  # A panic in a Rust library is no Exception.
            if len(texts) > 1:
                return [record for text in texts for record in self._records([text])]
            logger.warning("A text of %d characters failed: %r", len(texts[0]), error)
            return [None]


def _rounded_up(characters: int) -> int:
    size = _SMALLEST_SIZE
    while size < characters:
        size *= _SIZE_STEP
    return size


def _cost(text: str) -> int:
    return max(len(text), _LEAST_COST)
