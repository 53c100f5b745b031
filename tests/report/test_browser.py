"""The page in headless Chromium, used as its reader would."""

import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import softmax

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

# The words that a line's end has cut in two. A name may break after an underscore.
SCRAPS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), scraps = [];
  while (walker.nextNode()) {
    for (const { index, 0: word } of walker.currentNode.data.matchAll(/[a-z]{2,20}/gi)) {
      const range = new Range();
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + word.length);
      if (range.getClientRects().length > 1) scraps.push(word);
    }
  }
  return scraps;
}"""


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
    original = "The model says money (71% sure)", "✗ Wrong"  # e^3 / (e^2 + e^3 + 1)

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
    assert says() == (f"It would say sport ({sport:.0%} sure)", "✓ Would be right")
    press("Tab", "Tab", "Space", "Tab", "Tab", "Tab", "Enter")
    assert "First choose a concept" in tab.inner_text(".item [role=status]")
    press("Shift+Tab", "End", "Tab", "Enter")
    assert says() == (f"It would say arts ({math.e / (math.e + 2):.0%} sure)", "✗ Would be wrong")
    press("Shift+Tab", "End", "Tab", "Enter")
    assert "already" in tab.inner_text(".item [role=status]")
    press("Tab", "Enter")  # Undo.
    assert says() == original and tab.locator(".reasons input:checked").count() == 2


def test_a_changed_value_keeps_its_tag_marked_as_the_original(build, show):
    tab = show(page.render(*build.news("regression")), "#q=today")
    assert [" ".join(row.split()) for row in tab.locator(".reasons tr").all_inner_texts()[1:]] == [
        "#1 bank +0 +4 +0",
        "#0 goal +2 −1 +0",
        "Without any reason 0 0 0",
        "With all its reasons 2 3 0",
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
    assert cells == [f"+{bank:.0f} points", f"−{-goal:.0f} points", "33%", "71%"]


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


def test_a_rating_has_one_answer_and_its_reasons_move_it_up_or_down(stars, show):
    assessment, _ = stars
    tab = show(page.render(*stars), "#said=0")  # The labels sort as 10, 8, 9.
    card, predictor = tab.locator(".item").first, assessment.predictor
    text = tab.evaluate(TEXTS.replace(".sort()", ""))[0]
    logits = assessment.decision.logits[assessment.examples.inputs.index(text)]
    chances, before = softmax(logits), softmax(predictor.base)
    label = predictor.labels[0]
    sure = "over 99%" if chances[0] > 0.995 else f"{chances[0]:.0%}"
    assert card.locator(".answer").inner_text() == f"The model says {label} ({sure} sure)"
    moves = [cell.split() for cell in card.locator("td").all_inner_texts()]
    total = sum({"up": 1, "down": -1}[way] * float(size) for way, size in moves)
    assert total == pytest.approx((chances - before) @ np.array(predictor.labels, int), abs=0.02)


def test_a_search_puts_the_texts_with_the_word_first_and_marks_it(build, show):
    texts = [
        *["some pasta again"] * 25,
        "😀 ﬁne Stéak,\n\nand pasta",
        "well " * 200 + "steak " + "so " * 200,
    ]
    predictor = build.predictor(["pasta"], ["a", "b"], [[1, 0]], names=["Pasta and steak"])
    tab = show(page.render(*build.assess(predictor, texts, np.uint8([[1, 0]] * 27))))
    tab.fill("[name=q]", "steak")
    assert "Holding the words: 2. Having only a concept of that name: 25." in tab.inner_text(
        "#count"
    )
    first = tab.locator(".item:has(~ h3) .hit:visible").all_inner_texts()
    assert sorted(first) == ["Stéak", "steak"] and tab.locator("h3 ~ .item").count() == 18
    tab.fill("[name=q]", '"steak, and"')
    assert tab.locator(".hit").all_text_contents() == ["Stéak,\n\nand"]


def test_back_from_a_second_bar_returns_to_the_chart(stars, show):
    tab = show(page.render(*stars), viewport={"width": 1100, "height": 600})
    bars, chart = tab.locator(".split a"), tab.locator("#topic-chart")
    bars.first.click()
    tab.click("nav >> text=Topics and concepts")
    bars.last.click()
    expect(chart).not_to_be_in_viewport()
    tab.go_back()
    expect(chart).to_be_in_viewport()
    expect(bars.last).to_be_focused()
    tab.go_back()
    expect(tab.locator("#count")).to_be_in_viewport()


def test_a_printed_list_says_that_it_is_cut_and_names_its_filters(build, show):
    predictor = build.predictor(["goal"], ["a", "b"], [[1, 0]], names=["Scoring"])
    assessed = build.assess(predictor, ["late goal"] * 30 + ["late"], np.uint8([[1, 0]] * 31))
    tab = show(page.render(*assessed), "#q=late&concept=0")
    tab.emulate_media(media="print")
    cut = "The first 20 of 30 are shown."
    count = f"30 of 31 texts match (Search: late; Concept: Scoring). {cut}"
    assert tab.locator("#count:visible, #cut:visible").all_inner_texts() == [count, cut]


def test_labels_stay_whole_on_a_tablet_and_on_paper(build, show):
    labels = ["card_payment_wrong_exchange_rate", "Miscellaneous correspondence", "beneficiary"]
    predictor = build.predictor(["x", "y", "z"], labels, 9 * np.eye(3), names=labels)
    texts = [f"{cue} " + "and so on " * 30 for cue in "xxyyzzxyz"]
    targets = np.eye(3, dtype=np.uint8)[[0, 0, 1, 1, 2, 2, 1, 2, 0]]
    tab = show(page.render(*build.assess(predictor, texts, targets)))
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    for media, width in (("screen", 768), ("screen", 980), ("print", 718)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 900})
        assert tab.evaluate(SCRAPS) == [] and tab.evaluate(CLIPPED) == []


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
