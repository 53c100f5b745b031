"""The served page in Chromium. Its requests are answered in this process."""

import pytest

from educe_jax import EduceClassifier
from educe_jax.report import scripted
from educe_jax.runtime import explanations


@pytest.fixture(scope="module")
def model(tickets_run):
    return EduceClassifier.load(tickets_run / "model")


@pytest.fixture
def tab(browser, model):
    """`tab.answer()` replies to the request that is waiting."""
    tab, waiting, problems = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    markup = scripted.render_served(needs_token=False)
    described = scripted.served_model(model._fitted, show_examples=True)
    tab.on("pageerror", problems.append)
    tab.route("**/", lambda route: route.fulfill(body=markup, content_type="text/html"))
    tab.route("**/model", lambda route: route.fulfill(body=described))
    tab.route("**/predict", lambda route: waiting.append(route))

    def answer():
        while not waiting:
            tab.wait_for_timeout(20)
        assert tab.inner_text("#status") == "Working…"
        (record,) = model.explain(waiting[0].request.post_data_json["texts"])
        waiting.pop().fulfill(body=f'{{"records": [{explanations.to_json(record)}]}}')
        tab.wait_for_selector("#items[aria-busy=false] .item")
        return record

    tab.answer = answer
    tab.goto("http://localhost/")
    yield tab
    assert problems == []


def test_every_clause_that_counted_is_marked_with_its_topic_and_leaning(tab):
    tab.fill(
        "#text",
        "😀 <b>Hi</b>.\n\nI forgot my password.\n\nMy parcel is late.\n\nI lost my password.",
    )
    places = sorted(
        (place["start"], f"{concept['name']} ({concept['leaning']})")
        for concept in tab.answer()["concepts"]
        for place in concept["excerpts"]
    )
    titles = [title for _, title in places]
    assert tab.locator(".caption").all_inner_texts() == titles and len(set(titles)) < len(titles)
    assert "<b>Hi</b>" in tab.inner_text(".text")
    assert "password" in tab.locator("mark strong").all_inner_texts()
    assert {"speaks for account", "speaks for delivery"} < set(
        tab.locator(".key > span").all_inner_texts()
    )
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    ("text", "leads"),
    [
        ("Kind regards", ["No evidence"]),
        ("Jupiter has icy moons.", ["No evidence", "Needs review"]),
    ],
)
def test_a_doubtful_answer_comes_after_the_doubt(tab, text, leads):
    tab.fill("#text", text)
    tab.answer()
    assert tab.inner_text(".answer").startswith(tuple(leads))


def test_an_empty_box_gets_a_message_and_an_example_an_answer(tab):
    tab.click("text=Explain")
    assert tab.inner_text("#status") == "Type or paste a text first."
    tab.wait_for_selector(".examples button")
    tab.click(".examples button >> nth=0")
    assert f"The model says {tab.answer()['prediction']}" in tab.inner_text(".answer")
    assert tab.inner_text("#status") == ""
