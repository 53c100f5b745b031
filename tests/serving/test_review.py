"""The review page in Chromium, used as a model's owner would, and its guard."""

import contextlib
import errno
import json
import shutil
import threading

import httpx
import pytest
import uvicorn
import yaml

from educe_jax import EduceClassifier
from educe_jax.data.sources import DataOptions
from educe_jax.prototypes.editing import concept_file
from educe_jax.prototypes.editing.edits import Edit
from educe_jax.serving import http, review
from educe_jax.workflows.reviewing import Review

MARKUP = "<img src=x onerror=window.injected=1>"


@contextlib.contextmanager
def serving(opened):
    server = uvicorn.Server(uvicorn.Config(review.create(opened), log_level="warning"))
    with http.bound("127.0.0.1", 0) as listener:
        listener.listen()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def opened(tickets_run, tmp_path):
    """The review of a copy of the run."""
    return Review(str(shutil.copytree(tickets_run, tmp_path / "a")), DataOptions())


@pytest.fixture
def address(opened):
    with serving(opened) as found:
        yield found


class Tab:
    def __init__(self, browser, address):
        from playwright.sync_api import expect

        self.page, self.expect, self.problems = browser.new_page(), expect, []
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto(address)
        self.wait()

    def wait(self):
        self.page.wait_for_selector("main:not([inert])", timeout=120_000)

    def says(self, text):
        self.expect(self.page.get_by_role("status")).to_contain_text(text, timeout=120_000)
        self.wait()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, topic):
        self.page.locator("#topics").get_by_text(topic, exact=True).click()

    def type_example(self, text):
        self.page.fill("#examples", f"{self.page.input_value('#examples')}\n{text}")


def topics_of(opened):
    return {topic["name"]: topic for topic in opened.state()["topics"]}


def names_of(opened):
    return [name for name, topic in topics_of(opened).items() if topic["examples"]]


def test_an_owner_edits_undoes_reloads_and_saves(opened, address, browser, tickets_run, tmp_path):
    own, count = Tab(browser, address), len(topics_of(opened))
    tab, says, press, expect = own.page, own.says, own.press, own.expect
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
    expect(tab.locator("#topics li")).to_have_count(count - 1)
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

    assert not own.problems and tab.evaluate("window.injected") is None
    assert (tmp_path / "a/concepts.yaml").read_text() == (tickets_run / "concepts.yaml").read_text()
    topics = yaml.safe_load((tmp_path / "b/concepts.yaml").read_bytes())["topics"]
    assert topics[0]["name"] == MARKUP != first and all(topic["approved"] for topic in topics)
    (record,) = EduceClassifier.load(tmp_path / "b/model").explain([clause])
    assert [c["topic"] for c in record["concepts"] if c["present"]] == [second]
    assert len(json.loads((tmp_path / "b/metrics.json").read_text())["correction"]["edits"]) == 3
    assert not list(tmp_path.glob("*.yaml"))


def test_no_control_drops_typed_text(opened, address, browser):
    tab, (first, second, third, *_) = Tab(browser, address), names_of(opened)
    tab.page.fill("#name", "Mine")
    tab.type_example("Typed before approving.")
    tab.press("Approve")
    tab.says("Approved “Mine”")
    mine = topics_of(opened)["Mine"]
    assert mine["approved"] and mine["examples"][-1] == "Typed before approving."
    assert first not in topics_of(opened)

    tab.choose(second)
    tab.type_example("Typed before a merge.")
    tab.press("Ignore")
    tab.says("Ignored")
    tab.press("Undo")
    tab.says("Undone")
    tab.page.reload()
    tab.choose(third)
    tab.press("Save as a new run")
    tab.says(f"what you typed for “{second}”")
    tab.choose(third)
    tab.type_example("Typed in the merged topic.")
    tab.page.select_option("#into", second)
    tab.press("Merge")
    tab.says("Merged")
    tab.page.fill("#name", "Both")
    tab.press("Rename")
    tab.says("Renamed")
    both = set(topics_of(opened)["Both"]["examples"])
    assert {"Typed before a merge.", "Typed in the merged topic."} < both

    tab.press("Add a topic")
    tab.page.fill("#new-examples", "Half done.")
    tab.page.keyboard.press("Escape")
    tab.press("Add a topic")
    assert tab.page.input_value("#new-examples") == "Half done." and not tab.problems


def test_other_is_shown_without_examples_and_cannot_be_renamed(opened, address, browser):
    state = opened.state()
    other = {"name": "Other", "examples": [], "approved": None, "ignore": False, "concepts": []}
    state["topics"] = [*(topic for topic in state["topics"] if topic["examples"]), other]
    opened.state, opened.clauses = lambda: state, lambda *_: {"total": 0, "clauses": []}
    tab = Tab(browser, f"{address}#topic=Other")
    assert tab.page.input_value("#name") == "Other" and not tab.page.is_editable("#name")
    assert not (tab.page.is_visible("#merge") or tab.page.is_visible("#revert") or tab.problems)


def test_a_stale_tab_is_refused_and_refreshed_and_keeps_its_text(opened, address, browser):
    tab, (first, second, *_) = Tab(browser, address), names_of(opened)
    tab.type_example("From this tab.")
    opened.apply(Edit("examples", first, text="From another tab."))
    tab.press("Approve")
    tab.says("nothing was done")
    assert len(opened.state()["edits"]) == 1
    assert tab.page.input_value("#examples") == "From this tab.\nFrom another tab."
    opened.apply(Edit("rename", first, "Elsewhere"))
    tab.choose(second)
    tab.expect(tab.page.locator("#strays")).to_contain_text("From this tab.", timeout=120_000)
    assert not tab.problems


def test_edits_outlast_the_server_and_are_offered_at_the_next_start(opened, browser, tmp_path):
    first, second, *_ = names_of(opened)
    opened.apply(Edit("rename", first, "Café #1"))
    after_one = topics_of(opened)
    opened.apply(Edit("ignore", second))
    again = Review(str(tmp_path / "a"), DataOptions())  # The first was never told to stop.
    with serving(again) as address:
        tab = Tab(browser, address)
        tab.expect(tab.page.locator("#offers")).to_contain_text("2 edits")
        tab.press("Restore them")
        tab.says("Restored a-unsaved.yaml")
        assert topics_of(again) == topics_of(opened)
        tab.press("Undo")
        tab.says("Undone")
        assert topics_of(again) == after_one
        opened.apply(Edit("approve"))  # Two reviews at once do not share a file.
        assert not concept_file.read(str(tmp_path / "a-unsaved.yaml")).topics[0].approved
        tab.page.reload()
        tab.press("Delete them")
        tab.says("Deleted a-unsaved-2.yaml")
    assert [path.name for path in tmp_path.glob("*.yaml")] == ["a-unsaved.yaml"]


def test_a_full_disk_refuses_an_edit_and_loses_nothing(opened, address, browser, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    opened.apply(Edit("approve"))
    tab, before, kept = Tab(browser, address), opened.state(), opened.unsaved.path.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    monkeypatch.setattr("educe_jax.runtime.saved.save", full)
    tab.page.fill("#name", "Mine")
    tab.press("Rename")
    tab.says("No space left on device")
    assert tab.page.input_value("#name") == "Mine"
    with pytest.raises(OSError, match="No space"):
        opened.save(before["free_name"])
    assert opened.state() == before and opened.unsaved.path.read_bytes() == kept


def test_the_topics_that_the_owner_added_or_changed_are_kept_for_training(opened):
    first, second, third, fourth, *_ = names_of(opened)
    for edit in (
        Edit("add", to="Coupons", text="Is there a coupon?"),
        Edit("rename", first, "Mine"),
        Edit("examples", second, text="My own words."),
        Edit("approve"),
        *(Edit("approve", name, on=False) for name in ("Coupons", "Mine", second, third)),
    ):
        opened.apply(edit)
    kept = {own.name for own in concept_file.read(str(opened.unsaved.path)).for_training().topics}
    assert {"Coupons", "Mine", second, fourth} <= kept and third not in kept


def test_only_its_own_page_is_answered_and_only_while_it_is_up_to_date(opened, address):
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
        seen = {"version": client.get("/state").json()["version"]}
        for action in (
            {"kind": "save", "to": "../b"},
            {"kind": "rename", "topic": "?", "to": "x"},
            {"kind": "discard", "to": "a/concepts.yaml"},
        ):
            assert client.post("/act", json=action | seen).status_code == 422
        assert client.post("/act", json={"kind": "approve"} | seen).json()["edits"]
        for kind in ("undo", "approve", "save"):
            assert client.post("/act", json={"kind": kind, "to": "b"} | seen).status_code == 409
    assert opened.state()["edits"] == ["Approved all topics"] and not opened.state()["is_saved"]
