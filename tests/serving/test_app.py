import asyncio
import json
import threading

import pytest
from fastapi.testclient import TestClient

from educe_jax.prediction import explanations
from educe_jax.serving import app
from educe_jax.serving.batching import Batcher, QueueFull


@pytest.fixture(scope="module")
def client(predictor):
    with TestClient(app.create(predictor, app.Limits(max_body_bytes=500, max_texts=3))) as client:
        yield client


def test_records_are_those_of_predict(client, predictor):
    texts = ["w1 apple pear é", "", "iron zinc"]
    assert client.post("/predict", json={"texts": texts}).json() == {
        "records": explanations.explain(predictor, texts)
    }
    assert client.post("/predict", json={"texts": []}).json() == {"records": []}
    assert client.post("/predict", content=r'{"texts": ["\ud83d"]}').status_code == 200
    assert client.get("/health").json()["status"] == "ok"
    assert "texts" in json.dumps(client.get("/openapi.json").json()["paths"]["/predict"])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not JSON"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        (b'["a"]', 422, "must be an object"),
        (b'{"text": "a"}', 422, "'texts': Field required"),
        (b'{"texts": ["a", 3]}', 422, "texts.1"),
        (b'{"texts": ["a", "b", "c", "d"]}', 413, "--max_texts"),
        (b" " * 501, 413, "--max_body_bytes"),
        (iter([b" " * 400] * 2), 413, "--max_body_bytes"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, body, status, cause):
    reply = client.post("/predict", content=body)
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_waiting_requests_share_a_call_up_to_the_queues_limit():
    calls, release = [], threading.Event()

    def explain(texts):
        calls.append(texts)
        release.wait(30)
        return [{"text": text, "length": 1 / len(text)} for text in texts]

    async def clients():
        batcher, tasks = Batcher(explain, max_texts=3, max_characters=100), []
        for texts in (["a"], ["b", "c"], [""], ["e"]):
            tasks.append(asyncio.create_task(batcher.explain(texts)))
            await asyncio.sleep(0.01)
        release.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    first, second, failed, refused = asyncio.run(clients())
    assert calls[:2] == [["a"], ["b", "c", ""]]
    assert [record["text"] for record in first + second] == ["a", "b", "c"]
    assert isinstance(failed, ZeroDivisionError) and isinstance(refused, QueueFull)
