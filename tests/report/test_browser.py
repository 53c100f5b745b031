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
  copy.querySelectorAll('.id, .caption').forEach((badge) => badge.remove());
  return copy.textContent;
}).sort()"""
FOCUS_SHOWS = """() => {
  const at = document.activeElement, box = at.getBoundingClientRect();
  return at !== document.body && getComputedStyle(at).outlineStyle !== 'none'
    && box.bottom > document.querySelector('nav').getBoundingClientRect().bottom
    && box.top < innerHeight;
}"""
CLIPPED = """() => [...document.querySelectorAll('body :not(svg *, select, option)')]
  .filter((one) => one.getBoundingClientRect().right > innerWidth
    || (getComputedStyle(one).overflowX !== 'visible' && one.scrollWidth > one.clientWidth + 1))
  .map((one) => one.outerHTML.slice(0, 80))"""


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


def test_switching_concepts_by_keyboard_changes_the_answer_and_its_tag(build, show):
    tab = show(page.render(*build.news()), "#q=today")  # "the bank goal today" is about sport.
    original = "The model says money (71%)", "✗ Wrong"  # e^3 / (e^2 + e^3 + 1)

    def says():
        return tab.inner_text(".answer"), tab.inner_text(".outcome")

    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)
            assert tab.evaluate(FOCUS_SHOWS)

    assert says() == original
    tab.focus(".reasons input >> nth=0")
    press("Space")
    sport = math.exp(2) / (math.exp(2) + math.exp(-1) + 1)
    assert says() == (f"It would say sport ({sport:.0%})", "✓ Would be right")
    press("Tab", "Space", "Tab", "Tab", "Enter")
    assert "First choose a concept" in tab.inner_text(".item [role=status]")
    press("Shift+Tab", "End", "Tab", "Enter")
    assert says() == (f"It would say arts ({math.e / (math.e + 2):.0%})", "✗ Would be wrong")
    press("Shift+Tab", "End", "Tab", "Enter")
    assert "already" in tab.inner_text(".item [role=status]")
    press("Tab", "Enter")  # Undo.
    assert says() == original and tab.locator(".reasons input:checked").count() == 2


def test_a_changed_value_keeps_its_tag_marked_as_the_original(build, show):
    tab = show(page.render(*build.news("regression")), "#q=today")
    assert tab.locator(".reasons tr").all_inner_texts()[1:] == [
        "Without any reason\t0\t0\t0",
        "#1 bank\n\t+0\t+4\t+0",
        "#0 goal\n\t+2\t−1\t+0",
        "With these reasons\t2\t3\t0",
    ]
    tab.click(".reasons input >> nth=0")
    assert tab.inner_text(".outcome") == "Originally: ✗ Large error"


def test_the_reasons_add_up_to_the_answer(build, show):
    tab = show(page.render(*build.news()), "#q=today")
    # Money's chance along the way from no reason to both, and its slope in each one's direction.
    way, weights = np.linspace(0, 1, 10_001)[:, None], np.array([[0, 4, 0], [2, -1, 0]])
    odds = np.exp(way * weights.sum(0))
    chances = odds / odds.sum(1, keepdims=True)
    bank, goal = 100 * (chances[:, 1:2] * (weights[:, 1] - chances @ weights.T)).mean(0)
    cells = tab.locator(".reasons td").all_inner_texts()
    assert cells == ["33%", f"+{bank:.0f} points", f"−{-goal:.0f} points", "71%"]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("don’t", [0, 1]),
        ("don't", [0, 1]),
        ("“late goal”", [1]),
        ("'late'", [0, 1]),
        ("refun", [2]),
        ("refun*", [2]),
        ("e-mail", [2]),
        ("cafe", [2]),
        ("Scoring", [0, 1]),
        ('"goal late"', []),
    ],
)
def test_search_finds_what_a_person_expects(build, show, query, rows):
    texts = ["don't be late for a goal", "I don’t want a late\ngoal", "re\xadfund e‑mail, Café"]
    predictor = build.predictor(["goal"], ["a", "b"], [[1, 0]], names=["Scoring"])
    tab = show(page.render(*build.assess(predictor, texts, np.uint8([[1, 0]] * 3))))
    tab.fill("[name=q]", query)
    assert tab.evaluate(TEXTS) == sorted(texts[row] for row in rows)


def test_back_returns_to_the_view_before_and_the_focus_stays(build, show):
    tab = show(page.render(*build.news()))
    tab.select_option("[name=concept]", "1")
    tab.focus("[name=q]")
    tab.keyboard.type("england")
    for count in (1, 3, 8):
        tab.wait_for_selector(f"text={count} of 8 texts match")
        assert tab.evaluate("document.activeElement.name") == "q"
        if count < 8:
            tab.go_back()


def test_a_button_that_goes_away_hands_the_focus_on(build, show):
    tab = show(page.render(*build.crowd(rows=30, words=400, labels=3, concepts=20)))
    for button in ("#all-concepts", "#more", ".unfold >> nth=0"):
        tab.focus(button)
        tab.keyboard.press("Enter")
        assert tab.evaluate(FOCUS_SHOWS)


def test_a_report_on_stars_leads_with_topics_whose_bars_open_their_clauses(stars, show):
    tab = show(page.render(*stars), viewport={"width": 360, "height": 700})
    assert tab.evaluate(CLIPPED) == []
    assert not [text for text in tab.locator(".id, .caption").all_inner_texts() if text.isdigit()]
    food = tab.locator(".topics li", has_text="Food")
    food.locator(".mentions a").last.click()
    tab.wait_for_url("**#concept=*")
    assert set(tab.locator(".caption:not(.aside)").all_inner_texts()) == {"Food (against)"}
    start, *shares, total = (
        float(cell.replace("−", "-"))
        for cell in tab.locator(".item").first.locator("td").all_inner_texts()
    )
    assert start + sum(shares) == pytest.approx(total, abs=0.03) and min(shares) < 0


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
    assert tab.evaluate(CLIPPED) == []
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 25)"
    assert tab.locator(".item").count() == min(len(assessed[0].examples), 20)
    assert (tab.locator(".item mark").count() > 0) == (kind != "baseline")
    if kind == "binary":
        assert tab.inner_text("mark") == "שער יפה"
        assert tab.eval_on_selector(".text", "(text) => getComputedStyle(text).direction") == "rtl"
    tab.emulate_media(media="print")
    assert tab.locator(".concept:visible").count() == len(assessed[0].predictor.concept_names)
    assert tab.evaluate("getComputedStyle(document.body).color") == "rgb(27, 30, 37)"
