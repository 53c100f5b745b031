"""How requests share the model. A stand-in for it holds each call until it is let go."""

import asyncio
import contextlib
import json
import socket
import threading

import httpx
import pytest
import uvicorn

from educe_jax.serving import app, http
from educe_jax.serving.batching import Batcher


class Panic(BaseException):
    pass


class Model:
    """It holds a call whose first text begins with "hold", and panics on "panic"."""

    def __init__(self):
        self.calls, self.holding, self.release = [], threading.Event(), threading.Event()

    def __call__(self, texts):
        self.calls.append(texts)
        if texts[0].startswith("hold"):
            self.holding.set()
            assert self.release.wait(60)
        if "panic" in texts:
            raise Panic
        return [{"text": text} for text in texts]


def long(name):
    return name.ljust(10_000)  # Two fill a slice.


async def started(batcher, *requests):
    tasks = []
    for texts in requests:
        tasks.append(asyncio.create_task(batcher.explain(texts)))
        await asyncio.sleep(0.01)
    return tasks


def test_waiting_requests_share_a_call_and_a_panic_fails_only_its_own():
    async def clients():
        tasks = await started(Batcher(model, 5, 1000), ["hold"], ["b", "c"], ["d", "panic"], ["e"])
        model.release.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    model = Model()
    first, second, failed, refused = asyncio.run(clients())
    assert model.calls[:2] == [["hold"], ["b", "d", "c", "panic"]]
    assert [record["text"] for record in first + second] == ["hold", "b", "c"]
    assert (failed.status_code, refused.status_code) == (500, 429) and "texts[1]" in failed.detail


def test_a_short_request_passes_long_ones_which_take_turns():
    async def clients():
        batcher = Batcher(model, 99, 10**6)
        tasks = await started(batcher, [*map(long, ["hold", *"abcd"])], [*map(long, "xyzw")])
        assert await asyncio.wait_for(batcher.explain(["short"]), 30) == [{"text": "short"}]
        model.release.set()
        return await asyncio.gather(*tasks)

    model = Model()
    first, _ = asyncio.run(clients())
    assert [record["text"].strip() for record in first] == ["hold", *"abcd"]
    calls = [" ".join(map(str.strip, call)) for call in model.calls if call != ["short"]]
    assert calls == ["hold a", "b x", "c y", "d z", "w"]


@pytest.mark.parametrize(
    ("held", "passing"),
    [
        ([1_000_000], [2_100]),
        ([1_000_000], [30_000]),
        ([100_000], [2_100] * 50),
        ([2_100] * 200, [2_100]),
    ],
)
def test_a_request_passes_a_much_longer_text_or_request(held, passing):
    async def clients():
        batcher = Batcher(model, 999, 10**7)
        (task,) = await started(batcher, ["hold".ljust(size) for size in held])
        try:
            return await asyncio.wait_for(batcher.explain(texts), 30), task.done()
        finally:
            model.release.set()

    model, texts = Model(), ["a" * size for size in passing]
    assert asyncio.run(clients()) == ([{"text": text} for text in texts], False)


@pytest.fixture
def served(predictor, monkeypatch):
    model = Model()
    monkeypatch.setattr("educe_jax.runtime.explanations.explain", lambda _, texts: model(texts))
    monkeypatch.setattr(http, "_GRACE_SECONDS", 0.1)
    server = http._Server(uvicorn.Config(app.create(predictor, app.Limits()), log_level="warning"))
    with http.bound("127.0.0.1", 0) as listener:
        listener.listen()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield model, server, listener.getsockname()
        model.release.set()
        server.should_exit = True
        thread.join()


@contextlib.contextmanager
def held_request(model, address):
    body = json.dumps({"texts": [*map(long, ["hold", "a", "left over"])]})
    with socket.create_connection(address, 60) as client:
        head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        client.sendall((head + body).encode())
        assert model.holding.wait(60)
        yield client


def test_the_work_of_a_client_that_left_is_dropped_and_a_panic_is_named(served):
    model, _, address = served
    with held_request(model, address):
        pass
    with httpx.Client(base_url="http://{}:{}".format(*address), trust_env=False) as client:
        assert any('status="499"' in client.get("/metrics").text for _ in range(1000))
        model.release.set()
        assert client.post("/predict", json={"texts": [long("next")] * 3}).status_code == 200
        reply = client.post("/predict", json={"texts": ["a", "panic"]})
    assert not any(long("left over") in call for call in model.calls)
    assert reply.status_code == 500 and "texts[1]" in reply.json()["detail"]


def test_unfinished_work_is_refused_at_shutdown(served):
    model, server, address = served
    with held_request(model, address) as client:
        server.should_exit = True
        reply = client.makefile().read()
    assert reply.startswith("HTTP/1.1 503") and '{"detail":"The server is shutting' in reply
