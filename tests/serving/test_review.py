"""The review page in Chromium, used as a model's owner would, and its guard."""

import contextlib
import errno
import json
import shutil
import threading
from unittest import mock

import httpx
import pytest
import uvicorn
import yaml

from educe_jax import EduceClassifier
from educe_jax.data.sources import DataOptions
from educe_jax.prototypes import solver
from educe_jax.prototypes.editing import concept_file
from educe_jax.prototypes.editing.edits import Edit
from educe_jax.prototypes.leanings import Learner
from educe_jax.runtime.prototypes import reader
from educe_jax.runtime.prototypes.output import reasons_of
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
    def __init__(self, browser, address, **window):
        from playwright.sync_api import expect

        self.page, self.expect, self.problems = browser.new_page(**window), expect, []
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
        self.settle()

    def settle(self):
        self.page.wait_for_selector("#clauses:not([aria-busy])", state="attached", timeout=120_000)

    def clauses(self):
        self.settle()
        return self.page.locator(".clause mark").all_inner_texts()

    def type_example(self, text):
        self.page.fill("#examples", f"{self.page.input_value('#examples')}\n{text}")


def topics_of(opened):
    return {topic["name"]: topic for topic in opened.state()["topics"]}


def names_of(opened):
    return [name for name, topic in topics_of(opened).items() if topic["examples"]]


def test_an_owner_edits_undoes_reloads_and_saves(opened, address, browser, tickets_run, tmp_path):
    own, count = Tab(browser, address), len(topics_of(opened))
    tab, says, press, expect = own.page, own.says, own.press, own.expect
    first, second, third = tab.locator("#topics bdi").all_inner_texts()[:3]
    own.choose(first)
    clause = own.clauses()[0]
    tab.get_by_label(f"Topic of “{clause}”").select_option(second)
    press("Apply")
    says(f"Set “{clause}” to “{second}”")
    tab.locator("#name").fill(MARKUP)
    press("Rename")
    says("Renamed")
    tab.locator("#into").select_option(third)
    press("Merge")
    says("Merged")
    expect(tab.locator("#topics li")).to_have_count(count - 1)
    press("Undo")
    says(f"Undone: Merged “{MARKUP}” into “{third}”")
    tab.reload()
    expect(tab.locator("#topics bdi").first).to_have_text(MARKUP, timeout=60_000)
    press("Approve all")
    press("Approve them")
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
    tab.choose(first)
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


def test_the_page_opens_on_other_where_ticked_clauses_become_a_topic(opened, address, browser):
    gone = names_of(opened)[0]
    opened.apply(Edit("merge", gone, "Other"))
    tab = Tab(browser, address)
    assert tab.page.input_value("#name") == "Other" and not tab.page.is_editable("#name")
    assert not (tab.page.is_visible("#merge") or tab.page.is_visible("#revert"))
    hint = tab.page.locator("#nouns button").first
    noun = hint.inner_text()
    hint.click()
    ticked = tab.clauses()[:3]
    assert len(ticked) == 3 and all(noun.lower() in text.lower() for text in ticked)
    for text in ticked:
        tab.page.get_by_label(f"Tick “{text}”").check()
    tab.press("Make a topic of 3 clauses")
    assert tab.page.input_value("#new-name").lower() == noun.lower()
    tab.page.fill("#new-name", "Found")
    tab.press("Add")
    tab.says("Added “Found”")
    assert list(topics_of(opened)["Found"]["examples"]) == ticked
    assert set(ticked) & set(tab.clauses()) and not tab.problems


def test_a_key_only_chooses_and_enter_confirms_with_the_focus_kept(opened, address, browser):
    tab, (first, _, third, *_) = Tab(browser, address), names_of(opened)
    tab.page.locator("#topics button").first.press("Enter")
    tab.expect(tab.page.locator("#topics button").first).to_be_focused()
    clause = tab.clauses()[1]
    box = tab.page.get_by_label(f"Topic of “{clause}”")
    box.press(third[0])
    box.press("Escape")
    assert box.input_value() == first
    box.press("ArrowDown")
    box.press("ArrowDown")
    tab.press("Save as a new run")
    tab.says("First apply this choice")
    assert not opened.state()["edits"]
    tab.page.keyboard.press("Enter")
    tab.says(f"Set “{clause}” to “{third}”")
    tab.expect(box).to_be_focused()
    box.press("ArrowUp")
    box.press("Enter")
    tab.says(f"Set “{clause}” to “{names_of(opened)[1]}”")
    tab.expect(box).to_be_focused()
    assert len(opened.state()["edits"]) == 2 and not tab.problems


def test_on_a_phone_a_lost_connection_is_in_view_and_the_box_goes_back(opened, address, browser):
    tab = Tab(browser, address, viewport={"width": 375, "height": 667})
    first, second, *_ = names_of(opened)
    tab.choose(first)
    box = tab.page.get_by_label(f"Topic of “{tab.clauses()[-1]}”")
    tab.page.context.set_offline(True)
    box.select_option(second)
    tab.press("Apply")
    tab.says("did not answer")
    tab.expect(tab.page.get_by_role("status")).to_be_in_viewport(ratio=1)
    tab.expect(box).to_have_value(first)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 375
    tab.choose(second)
    assert not tab.clauses()  # And not those of the other topic.
    tab.page.context.set_offline(False)
    tab.press("Try again")
    assert tab.clauses() and not tab.problems


def test_the_list_keeps_its_place_repeats_nothing_and_is_searched(opened, address, browser):
    first, second, *others = names_of(opened)
    for other in others[:6]:
        opened.apply(Edit("merge", other, first))
    whole = opened.listing.page(first, more=1_000)["clauses"]
    tab = Tab(browser, address)
    tab.choose(first)
    tab.page.evaluate("for (const _ of [1, 2]) document.getElementById('more').click()")
    shown = tab.clauses()
    assert shown == [clause["text"] for clause in whole[:50]] and len(whole) > 50
    row = tab.page.locator(".clause").nth(40)
    row.get_by_label("Topic of").select_option(second)
    row.scroll_into_view_if_needed()
    top = row.bounding_box()["y"]
    row.get_by_label("Topic of").press("Enter")
    tab.says("Set")
    assert tab.clauses() == shown and row.bounding_box()["y"] == pytest.approx(top, abs=15)
    tab.expect(row).to_contain_text(f"now in {second}")
    tab.press("Undo")
    tab.says("Undone: Set")
    assert row.get_by_label("Topic of").input_value() == first and tab.clauses() == shown

    word, leaning = max(whole[-1]["text"].split(), key=len), whole[-1]["leaning"]
    found = [clause for clause in whole if word.lower() in clause["text"].lower()]
    tab.page.fill("#search", word.upper())
    assert tab.clauses() == [clause["text"] for clause in found][:25]
    tab.page.fill("#search", "")
    tab.page.select_option("#leaning", leaning)
    assert tab.clauses() == [c["text"] for c in whole if c["leaning"] == leaning][:25]
    tab.page.emulate_media(media="print")
    tab.expect(tab.page.locator("#clause-count")).to_contain_text(f"leaning “{leaning}”")
    assert tab.page.is_visible("#title") and not tab.problems


def test_the_names_of_records_are_shown_before_approval(opened, address, browser):
    first = names_of(opened)[0]
    opened.apply(Edit("fix", to=first, text="My coat is torn.", leaning="product"))
    opened.apply(Edit("fix", to=first, text="Who pays?", leaning="billing"))
    model, tab = opened.model, Tab(browser, address)
    named = zip(model.concept_names, model.notes, strict=True)
    names = [name for name, note in named if note["topic"] == first]
    tab.choose(first)
    assert tab.page.locator("#concepts tbody th").all_inner_texts() == names != [first]
    tab.page.dblclick("#approve", delay=100)
    tab.says("Approved")
    assert [name for name, topic in topics_of(opened).items() if topic["approved"]] == [first]
    tab.press("Approve all")
    assert set(model.concept_names) <= set(tab.page.locator("#all-names bdi").all_inner_texts())
    assert len(opened.state()["edits"]) == 3


def test_a_topics_share_counts_each_text_once(opened):
    builder, model = opened._editor.builder, opened.model
    clauses = builder.learner.train.clauses
    found = reasons_of(model.topics, clauses, builder.read(model.topics)).concept
    met = {
        (text, model.notes[concept]["topic"])
        for text, concept in zip(clauses.text_of_word(), found, strict=True)
        if concept >= 0
    }
    counts = [sum(topic == name for _, topic in met) for name in topics_of(opened)]
    assert opened.state()["shares"] == pytest.approx([count / len(clauses) for count in counts])


def test_loading_and_saving_show_progress(opened, address, browser, monkeypatch):
    tab, may_finish = Tab(browser, address), threading.Event()
    tab.page.route("**/state", lambda _: None)  # It never answers.
    tab.page.reload()
    tab.expect(tab.page.get_by_role("status")).to_have_text("Loading…")
    tab = Tab(browser, address)
    monkeypatch.setattr("educe_jax.report.page.render", lambda *_: str(may_finish.wait(120)))
    tab.press("Save as a new run")
    tab.press("Save")
    tab.expect(tab.page.locator("#step")).to_have_text("Writing the report.", timeout=120_000)
    may_finish.set()
    tab.says("Saved as")


def test_the_score_says_whether_a_change_may_be_chance(opened, address, browser):
    _, *others = names_of(opened)
    for name in others:
        opened.apply(Edit("ignore", name))
    state, tab = opened.state(), Tab(browser, address)
    answers, score = state["answers"], state["score"]
    lost = round((score["before"] - score["after"]) * answers["texts"])
    assert answers["broken"] - answers["fixed"] == lost > 8
    said = (
        f"{answers['fixed']} fixed and {answers['broken']} broken, which is unlikely to be chance"
    )
    tab.expect(tab.page.locator("#score")).to_contain_text(said)


def test_a_new_name_or_an_approval_reads_and_fits_nothing(opened, monkeypatch):
    first, before = names_of(opened)[0], opened.state()
    opened.listing.page(first)
    for work in ("cut", "encode_whole"):
        monkeypatch.setattr(type(opened.model.reader), work, None)
    opened.apply(Edit("rename", first, "Mine"))
    opened.apply(Edit("approve"))
    assert opened.state()["score"] == before["score"] and opened.listing.page("Mine")["total"]


def test_a_move_compiles_teaches_and_cuts_nothing_again(opened, monkeypatch):
    first, second, *_ = names_of(opened)
    moved, taught, *_ = opened.listing.page(first)["clauses"]
    opened.apply(Edit("fix", text=taught["text"], leaning="product"))
    compiled, cut = solver._minimise._cache_size(), mock.Mock(wraps=reader.split)
    monkeypatch.setattr(reader, "split", cut)
    with mock.patch.object(Learner, "fit", None):
        opened.apply(Edit("fix", text=moved["text"], to=second))
    opened.apply(Edit("fix", text="The courier kept it.", to=second, leaning="account"))
    opened.model.reader.encode(opened._editor.validation.inputs)
    assert solver._minimise._cache_size() == compiled and cut.call_count <= 2
    opened.model.reader.remember(False)  # A model in use keeps no text.
    opened.model.reader.encode(["A private matter."])
    assert not opened.model.reader.splits


def test_a_stale_tab_is_refused_and_refreshed_and_keeps_its_text(opened, address, browser):
    tab, (first, second, *_) = Tab(browser, address), names_of(opened)
    tab.choose(first)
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
        tab.choose("Café #1")
        tab.press("Undo")
        tab.says("Undone: Renamed")
        assert tab.page.input_value("#name") == first
        again.apply(Edit("rename", first, "Café #1"))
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
    tab.choose(names_of(opened)[0])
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
