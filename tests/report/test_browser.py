"""The page in headless Chromium, with markup in every string that a user supplies."""

import base64
import hashlib
import html
import json
import os
import re
import shutil
import subprocess

import pytest

from educe_jax.report import page

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

HOSTILE = (
    "\"'></option></select></title></style></script><script>window.injected=1</script>"
    "<img src=x onerror=window.injected=1>{{ 7 * 7 }}<!--"
)
DRIVER = """
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const fields = document.getElementById("filters").elements;
  const visible = () => all("article").filter((article) => article.offsetHeight).map((article) => {
    const text = article.querySelector(".text").cloneNode(true);
    text.querySelectorAll(".id").forEach((badge) => badge.remove());
    return text.textContent;
  }).sort();
  const choose = (name, value) => {
    fields[name].value = value;
    fields[name].dispatchEvent(new Event("change", { bubbles: true }));
    return visible();
  };
  const seen = { everything: visible() };
  seen.concept = choose("concept", "1");
  seen.muted = [...new Set(all("mark.muted").map((mark) => mark.dataset.id))];
  seen.concept_and_truth = choose("truth", "1");
  choose("concept", "");
  seen.truth_and_predicted = choose("predicted", "0");
  choose("truth", "");
  choose("predicted", "");
  fields.mistakes.click();
  seen.mistakes = visible();
  seen.count = fields.shown.value;
  document.querySelector("#concept-0 a").click();
  seen.from_card = visible();
  seen.injected = "injected" in window;
  seen.elements = all("script, img").map((element) => element.localName);
  seen.label = fields.truth.options[1].textContent;
  seen.directions = all("#concept-0 li, .text").map((e) => getComputedStyle(e).direction);
  document.body.dataset.seen = JSON.stringify(seen);
});
"""
POLICY = r'<meta http-equiv="Content-Security-Policy"[^>]*>'


def browse(markup, folder):
    file = folder / "report.html"
    file.write_text(markup.replace("</body>", f"<script>{DRIVER}</script></body>"), "utf-8")
    command = [
        *("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *(f"--user-data-dir={folder / 'profile'}", "--dump-dom", file.as_uri()),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', dom)[1]))


def test_filters_work_and_users_markup_stays_text(build, tmp_path):
    names = [HOSTILE + str(index) for index in range(3)]
    assessment, metrics = build.news(labels=names, names=names, suffix=" " + HOSTILE)
    metrics = metrics | {
        "data": {"train_file": "<img src=x onerror=window.injected=1>"},
        "settings": {"vectors": HOSTILE},
        "correction": {"dropped": [HOSTILE], "renamed": {HOSTILE: HOSTILE}, "before": {}},
    }
    # Without the page's policy, which would block an injected script and so hide bad escaping.
    seen = browse(re.sub(POLICY, "", page.render(assessment, metrics)), tmp_path)

    def texts(*rows):
        return sorted(assessment.examples.inputs[row] for row in rows)

    assert not seen["injected"] and seen["elements"] == ["script", "script"]
    assert seen["label"] == names[0]
    assert seen["everything"] == texts(*range(8))
    assert seen["concept"] == texts(3, 4, 5) and seen["muted"] == ["0"]
    assert seen["concept_and_truth"] == texts(4, 5)
    assert seen["truth_and_predicted"] == texts(6)
    assert seen["mistakes"] == texts(3, 6, 7) and seen["count"] == "3"
    assert seen["from_card"] == texts(0, 1, 2, 3, 6)


def test_the_policy_lets_the_filters_run_and_hebrew_runs_right_to_left(build, tmp_path):
    predictor = build.predictor(["שער", "בנק"], ["ספורט", "כסף"], [[2, 0], [0, 2]])
    targets = build.news()[0].examples.targets[[0, 4], :2]
    markup = page.render(*build.assess(predictor, ["היה שער יפה", "עוד בנק נסגר"], targets))
    digest = base64.b64encode(hashlib.sha256(DRIVER.encode()).digest()).decode()
    seen = browse(markup.replace("script-src", f"script-src 'sha256-{digest}'"), tmp_path)
    assert seen["concept"] == ["עוד בנק נסגר"]
    assert seen["directions"] == ["rtl"] * 3
