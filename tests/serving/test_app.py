import dataclasses
import json

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from educe_jax.runtime import explanations
from educe_jax.serving import access, app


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


@pytest.fixture
def guarded(predictor):
    made = app.create(predictor, app.Limits(), "abc123", access.LOOPBACK, "secret", ["proxy.test"])
    with TestClient(made, "http://localhost:8000") as client:
        yield client


def test_only_its_own_site_with_the_token_is_answered(guarded):
    good = {"Authorization": "Bearer secret"}
    for headers, status in [
        (good, 200),
        (good | {"Host": "[::1]:8000"}, 200),
        (good | {"Host": "proxy.test", "Origin": "https://proxy.test"}, 200),
        (good | {"Host": "10.0.0.5:8000", "Origin": "https://proxy.test:8443"}, 200),
        (good | {"Host": "10.0.0.5:8000", "Origin": "http://10.0.0.6:8000"}, 403),
        (good | {"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-site"}, 403),
        (good | {"Host": "other.test"}, 403),
        (good | {"Host": "10.0.0.5.other.test"}, 403),
        (good | {"Host": "[oops"}, 403),
        (good | {"Origin": "http://localhost:1"}, 403),
        (good | {"Origin": "null"}, 403),
        ({}, 401),
        ({"Host": "localhost/health?"}, 401),
        ({"Authorization": "Bearer secre"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
    ]:
        reply = guarded.post("/predict", json={"texts": ["apple"]}, headers=headers)
        assert reply.status_code == status, headers
        assert reply.headers.get("x-model-hash") == ("abc123" if status == 200 else None)


def test_no_route_tells_of_the_model_without_the_token(guarded, predictor):
    paths = {route.path for route in guarded.app.routes} - {"/predict"}
    replies = {path: guarded.get(path) for path in paths}
    assert {path for path in paths if replies[path].status_code != 401} == {"/", "/health"}
    assert replies["/health"].json() == {"status": "ok"}
    for reply in [*replies.values(), guarded.get("/docs"), guarded.get("/predict")]:
        sent = reply.text + str(reply.headers)
        assert not [name for name in ("abc123", *predictor.concept_names) if name in sent]
    guarded.headers["Authorization"] = "Bearer secret"
    for path in paths:
        assert guarded.get(path).status_code == 200
        assert guarded.get(path, headers={"Host": "other.test"}).status_code == 403
    assert guarded.get("/model").json()["model"]["labels"] == list(predictor.labels)


@pytest.mark.parametrize("options", [{}, {"show_examples": True}])
def test_training_clauses_are_served_only_if_the_owner_asks(predictor, options):
    notes = tuple({"examples": ["A private clause."], "leaning": "a"} for _ in predictor.notes)
    made = app.create(dataclasses.replace(predictor, concept_notes=notes), app.Limits(), **options)
    sent = "".join(TestClient(made).get(route.path).text for route in made.routes)
    assert ("A private clause." in sent) == bool(options)


@pytest.mark.parametrize("host", ["10.1.2.3:8000", "[fd00::1]:8000", ""])
def test_a_probe_may_send_an_address_or_no_host(guarded, host):
    assert guarded.get("/health", headers={"Host": host}).status_code == 200


def test_metrics_count_what_was_answered(guarded):
    guarded.headers["Authorization"] = "Bearer secret"
    texts = ["apple pear", "iron zinc", "plum mango", ""]
    records = guarded.post("/predict", json={"texts": texts}).json()["records"]
    guarded.post("/predict", content="{")
    guarded.get("/a/path/of/my/own")
    found = {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(guarded.get("/metrics").text)
        for sample in family.samples
    }
    assert (
        found["educe_texts_total",] == 4 and found["educe_request_seconds_count", "/predict"] == 2
    )
    for route, status in [("/predict", "200"), ("/predict", "400"), ("other", "404")]:
        assert found["educe_requests_total", route, status] == 1
    silent = sum(record["no_evidence"] for record in records)
    assert 0 < found["educe_flagged_texts_total", "no_evidence"] == silent < 4
    for id_, concept in enumerate(records[0]["concepts"]):
        count = sum(record["concepts"][id_]["present"] for record in records)
        assert found["educe_concept_texts_total", str(id_), concept["name"]] == count
