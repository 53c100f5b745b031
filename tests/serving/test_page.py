"""The served page in Chromium. Its requests are answered in this process."""

import json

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

    def answer(**changes):
        while not waiting:
            tab.wait_for_timeout(20)
        assert tab.inner_text("#status") == "Working…"
        (record,) = model.explain(waiting[0].request.post_data_json["texts"])
        record = record | changes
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
    assert {"speaks for account", "speaks for delivery"} < set(
        tab.locator(".key > span").all_inner_texts()
    )
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


FIVE_PARAGRAPHS = """I forgot my password, and the link to reset it has expired. I cannot sign in.

My parcel is two weeks late, and the tracking page has not changed since Monday.

You charged my card twice for the same order. Please refund the second payment.

The lid of the kettle arrived cracked, and it leaks whenever I pour from it.

The courier left another parcel in the rain, outside the wrong house."""


def test_in_a_long_text_the_strongest_reasons_come_first_and_near_the_answer(tab):
    tab.fill("#text", FIVE_PARAGRAPHS)
    tab.answer()
    cells = tab.locator(".reasons tbody td").all_text_contents()
    sizes = [int(cell[1:].split()[0]) for cell in cells]
    assert len(sizes) > 3 and sizes == sorted(sizes, reverse=True)
    answer, table, text = (
        tab.locator(part).bounding_box()["y"] for part in (".answer", ".reasons", ".text")
    )
    assert answer < table < text
    names = tab.locator(".reason .name").all_text_contents()
    assert set(tab.locator(".caption:not(.weak)").all_text_contents()) == set(names[:3])
    assert tab.locator(".text strong").count() == 0


def test_a_name_opens_what_it_covers(tab, model):
    tab.fill("#text", FIVE_PARAGRAPHS)
    record, name = tab.answer(), tab.locator(".caption.weak").first
    concept = int(name.get_attribute("data-id"))
    name.click()
    covered = tab.locator(".coverage:visible").text_content()
    assert all(place["excerpt"] in covered for place in record["concepts"][concept]["excerpts"])
    assert model._fitted.notes[concept]["examples"][0] in covered
    tab.wait_for_selector(f"mark[data-id='{concept}']:not(.weak)")
    tab.keyboard.press("Enter")
    assert tab.locator(".coverage:visible").count() == 0


def test_training_texts_are_sent_only_on_request(model):
    described = json.loads(scripted.served_model(model._fitted, show_examples=False))
    assert not any(part["examples"] for part in [described, *described["model"]["concepts"]])


@pytest.mark.parametrize(
    ("cause", "said"),
    [
        ("unsure", "not sure enough"),
        ("unnamed", "None of the model's reasons belongs to a named topic"),
        ("torn", "strong reasons for two different answers"),
        ("unfamiliar", "unlike any"),
        ("no_evidence", "no evidence"),
    ],
)
def test_a_doubtful_answer_comes_after_the_real_cause(tab, cause, said):
    tab.fill("#text", "I forgot my password.")
    tab.answer(needs_review=True, review_cause=cause)
    doubt, guess = tab.inner_text(".answer").split("Its guess is")
    assert doubt.startswith("Needs review") and said in doubt and "% sure)" in guess
    assert ("sure" in doubt) == (cause == "unsure")


def test_a_text_with_no_evidence_says_so_without_a_target_accuracy(tab):
    tab.fill("#text", "Kind regards")
    tab.answer()
    assert tab.inner_text(".answer").startswith("No evidence")


def test_an_empty_box_gets_a_message_and_an_example_an_answer(tab):
    tab.click("text=Explain")
    assert tab.inner_text("#status") == "Type or paste a text first."
    tab.wait_for_selector(".examples button")
    tab.click(".examples button >> nth=0")
    assert f"The model says {tab.answer()['prediction']}" in tab.inner_text(".answer")
    assert tab.inner_text("#status") == ""
