"""What happens when the process is asked to end, by SIGTERM or SIGHUP.

It tidies up and exits from within the handler. An exception would not do: Python discards one that
is raised during a garbage collection, in which JAX runs code of its own.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

ENDING = tuple(number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP"))

_last_actions: list[Callable[[], Any]] = []
if hasattr(os, "register_at_fork"):  # A child must not tidy away its parent's work.
    os.register_at_fork(after_in_child=_last_actions.clear)


def exit_on_signals() -> None:
    """For a program: from now on, such a signal ends it with the status 128 plus its number."""
    for number in _handled_by(signal.SIG_DFL):
        signal.signal(number, _exit)


def finish_regardless() -> None:
    """The work is as good as done, and an exit now would pass it off as interrupted."""
    for number in _handled_by(_exit):
        signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def before_exit(action: Callable[[], Any]) -> Iterator[None]:
    """Calls `action` if a signal ends the process meanwhile. A program's own handler is left be."""
    _last_actions.append(action)
    try:
        with _handling(_handled_by(signal.SIG_DFL), _exit):
            yield
    finally:
        _last_actions.remove(action)


@contextlib.contextmanager
def postponed(numbers: Iterable[int] = (*ENDING, signal.SIGINT)) -> Iterator[Callable[[], bool]]:
    """Holds these signals back until the end. Yields a function that says whether one has come."""
    arrived: list[int] = []
    heeded = [
        number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)
    ]
    with _handling(heeded if _may_handle() else [], lambda number, _: arrived.append(number)):
        yield lambda: bool(arrived)
    # After an exception the program ends anyway, and in better order than a signal would leave.
    if arrived:
        signal.raise_signal(arrived[0])


def _exit(number: int, _: Any) -> None:
    for action in reversed(_last_actions):
        with contextlib.suppress(Exception):  # The other actions are still due.
            action()
    os._exit(128 + number)


def _may_handle() -> bool:
    return threading.current_thread() is threading.main_thread()


def _handled_by(handler: Any) -> list[int]:
    return [number for number in ENDING if _may_handle() and signal.getsignal(number) == handler]


@contextlib.contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)
