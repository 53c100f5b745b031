"""The page in headless Chromium, used as its reader would."""

import math
import re

import numpy as np
import pytest

from educe_jax.report import page

HOSTILE = (
    "\"'></option></select></title></style></script><script>window.injected=1</script>"
    "<img src=x onerror=window.injected=1>{{ 7 * 7 }}<!--"
)
POLICY = r'<meta http-equiv="Content-Security-Policy"[^>]*>'
TEXTS = """() => [...document.querySelectorAll('.item .text')].map((text) => {
  const copy = text.cloneNode(true);
  copy.querySelectorAll('.id').forEach((badge) => badge.remove());
  return copy.textContent;
}).sort()"""


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and fails the test if it has an error or reaches for anything."""
    problems = []

    def opened(markup, fragment="", **options):
        (file := tmp_path / "report.html").write_text(markup, "utf-8")
        tab = browser.new_page(**options)
        tab.on("pageerror", problems.append)
        tab.on("console", lambda message: problems.append(message.text))
        tab.on("request", lambda sent: sent.url[:5] in ("file:", "data:") or problems.append(sent))
        tab.goto(file.as_uri() + fragment)
        return tab

    yield opened
    assert problems == []


def test_filters_work_live_in_the_address_and_keep_markup_as_text(build, show):
    names = [HOSTILE + str(index) for index in range(3)]
    assessment, metrics = build.news(labels=names, names=names, suffix=" " + HOSTILE)
    metrics = metrics | {
        "data": {"train_file": "<img src=x onerror=window.injected=1>"},
        "warnings": [HOSTILE],
        "correction": {"dropped": [HOSTILE], "renamed": {HOSTILE: HOSTILE}, "before": {}},
    }
    # Without the page's policy, which would block an injected script and so hide bad escaping.
    tab = show(re.sub(POLICY, "", page.render(assessment, metrics)))

    def shows(*rows):
        return tab.evaluate(TEXTS) == sorted(assessment.examples.inputs[row] for row in rows)

    assert shows(*range(8)) and tab.locator("img").count() == 0
    tab.select_option("[name=concept]", "1")
    assert shows(3, 4, 5)
    tab.select_option("[name=truth]", "1")
    tab.fill("[name=q]", "ENGLAND bank")
    assert shows(5) and tab.url.endswith("#q=ENGLAND+bank&truth=1&concept=1")
    tab.reload()
    assert shows(5)
    tab.click("text=See all 3 mistakes")
    tab.wait_for_selector("text=3 of 8 texts match")
    assert shows(3, 6, 7)
    tab.select_option("[name=sure]", "0-60")
    assert shows(7)
    tab.click("#confusions a >> nth=0")
    tab.wait_for_selector("text=the bank")
    assert not tab.evaluate("'injected' in window")


def test_switching_concepts_by_keyboard_changes_the_answer(build, show):
    tab = show(page.render(*build.news()), "#q=today")
    assert tab.inner_text(".answer") == "The model says money (71%)"  # e^3 / (e^2 + e^3 + 1)
    tab.focus(".switches input >> nth=1")
    tab.keyboard.press("Space")
    sport = math.exp(2) / (math.exp(2) + math.exp(-1) + 1)
    assert tab.inner_text(".answer") == f"It would say sport ({sport:.0%})"
    tab.focus(".switches input >> nth=0")
    for key in ("Space", "Tab", "Tab", "End", "Tab", "Enter"):
        tab.keyboard.press(key)
    assert tab.inner_text(".answer") == f"It would say arts ({math.e / (math.e + 2):.0%})"
    tab.click("text=Undo")
    assert tab.inner_text(".answer") == "The model says money (71%)"


@pytest.mark.parametrize(
    "kind", ["many", "binary", "multilabel", "regression", "rationale", "baseline", "photos"]
)
def test_every_kind_fits_a_phone_in_the_dark_and_prints_whole(build, show, kind, tmp_path):
    two = build.predictor(["שער"], ["ספורט", "כסף"], [[2, 0]])
    assessed = {
        "many": lambda: build.crowd(rows=120, concepts=150),
        "binary": lambda: build.assess(two, ["😀 היה שער יפה"], np.uint8([[1, 0]])),
        "photos": lambda: build.shapes(tmp_path),
        **dict.fromkeys(["multilabel", "regression"], lambda: build.news(kind)),
        **dict.fromkeys(["rationale", "baseline"], lambda: build.news(model=kind)),
    }[kind]()
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    tab = show(page.render(*assessed), **phone)
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 25)"
    assert tab.locator(".item").count() == min(len(assessed[0].examples), 20)
    assert (tab.locator(".item mark").count() > 0) == (kind != "baseline")
    if kind == "binary":
        assert tab.inner_text("mark") == "שער יפה"
        assert tab.eval_on_selector(".text", "(text) => getComputedStyle(text).direction") == "rtl"
    tab.emulate_media(media="print")
    assert tab.locator(".concept:visible").count() == len(assessed[0].predictor.concept_names)
    assert tab.evaluate("getComputedStyle(document.body).color") == "rgb(27, 30, 37)"
