"""What the server counts for Prometheus. A count over `educe_texts_total` is a share."""

import time
from collections.abc import Sequence

import prometheus_client as prometheus
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from educe_jax.runtime.explanations import FLAGS, Record

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, concept_names: Sequence[str]) -> None:
        self._registry = prometheus.CollectorRegistry()

        def counter(name: str, doc: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, doc, labels, "educe", registry=self._registry)

        self._requests = counter("requests", "Requests answered.", "route", "status")
        self._seconds = prometheus.Histogram(
            "educe_request_seconds",
            "Latency.",
            ["route"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self._texts = counter("texts", "Texts answered.")
        # Made in advance, so that a concept that never occurs shows as 0.
        concepts = counter("concept_texts", "Texts that had the concept.", "id", "name")
        self._concepts = [concepts.labels(*pair) for pair in enumerate(concept_names)]
        flagged = counter("flagged_texts", "Texts whose record had the flag.", "flag")
        self._flagged = {flag: flagged.labels(flag) for flag in FLAGS}

    def count_records(self, records: Sequence[Record]) -> None:
        self._texts.inc(len(records))
        for record in records:
            for concept in record.get("concepts", ()):
                if concept["present"]:
                    self._concepts[concept["id"]].inc()
            for flag in filter(record.get, FLAGS):
                self._flagged[flag].inc()

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def text(self) -> bytes:
        return prometheus.generate_latest(self._registry)


def observed(app: ASGIApp, metrics: Metrics, model_hash: str) -> ASGIApp:
    """The app, with every reply counted, and those to trusted clients marked with the hash."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                if scope.get("state", {}).get("is_trusted"):
                    MutableHeaders(scope=message)["x-model-hash"] = model_hash
                # Never the path as it was sent, of which a client could make any number.
                route = getattr(scope.get("route"), "path", "other")
                metrics.count_request(route, message["status"], time.perf_counter() - started)
            await send(message)

        await app(scope, receive, marked)

    return wrapped
