"""The review page in Chromium, used as a model's owner would, and its guard."""

import json
import shutil
import threading

import httpx
import pytest
import uvicorn
import yaml

from educe_jax import EduceClassifier
from educe_jax.data.sources import DataOptions
from educe_jax.serving import http, review
from educe_jax.workflows.reviewing import Review

MARKUP = "<img src=x onerror=window.injected=1>"


@pytest.fixture
def served(tickets_run, tmp_path):
    """The review of a copy of the run, and its address."""
    opened = Review(str(shutil.copytree(tickets_run, tmp_path / "a")), DataOptions())
    server = uvicorn.Server(uvicorn.Config(review.create(opened), log_level="warning"))
    with http.bound("127.0.0.1", 0) as listener:
        listener.listen()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield opened, f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def test_an_owner_edits_undoes_reloads_and_saves(served, browser, tickets_run, tmp_path):
    from playwright.sync_api import expect

    tab, problems = browser.new_page(), []
    tab.on("pageerror", problems.append)
    tab.goto(served[1])

    def says(text):
        expect(tab.get_by_role("status")).to_contain_text(text, timeout=120_000)

    def press(name):
        tab.get_by_role("button", name=name, exact=True).click()

    clause = tab.locator(".clause mark").first.inner_text()
    first, second, third = tab.locator("#topics bdi").all_inner_texts()[:3]
    tab.get_by_label(f"Topic of “{clause}”").select_option(second)
    says(f"Set “{clause}” to “{second}”")
    tab.locator("#name").fill(MARKUP)
    press("Rename")
    says("Renamed")
    tab.locator("#into").select_option(third)
    press("Merge")
    says("Merged")
    expect(tab.locator("#topics li")).to_have_count(11)
    press("Undo")
    says("Undone")
    tab.reload()
    expect(tab.locator("#topics bdi").first).to_have_text(MARKUP, timeout=60_000)
    press("Approve all")
    says("Approved all topics")
    press("Save as a new run")
    tab.locator("#run-name").fill("a")
    press("Save")
    says("exists already")
    tab.locator("#run-name").fill("b")
    press("Save")
    says("Saved as")

    assert not problems and tab.evaluate("window.injected") is None
    assert (tmp_path / "a/concepts.yaml").read_text() == (tickets_run / "concepts.yaml").read_text()
    topics = yaml.safe_load((tmp_path / "b/concepts.yaml").read_bytes())["topics"]
    assert topics[0]["name"] == MARKUP != first and all(topic["approved"] for topic in topics)
    (record,) = EduceClassifier.load(tmp_path / "b/model").explain([clause])
    assert [c["topic"] for c in record["concepts"] if c["present"]] == [second]
    assert len(json.loads((tmp_path / "b/metrics.json").read_text())["correction"]["edits"]) == 3


def test_only_its_own_page_is_answered_and_unsaved_edits_are_kept(served):
    opened, address = served
    with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        for headers in (
            {"Origin": "https://example.com"},
            {"Origin": "http://127.0.0.1:1"},
            {"Host": "example.com"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert client.post("/act", json={"kind": "approve"}, headers=headers).status_code == 403
            assert client.get("/state", headers=headers).status_code == 403
        assert client.post("/act", content='{"kind": "approve"}').status_code == 415
        for action in ({"kind": "save", "to": "../b"}, {"kind": "rename", "topic": "?", "to": "x"}):
            assert client.post("/act", json=action).status_code == 422
        assert opened.keep_unsaved() is None
        assert client.post("/act", json={"kind": "approve"}).json()["edits"]
    assert "approved: false" not in opened.keep_unsaved().read_text()
