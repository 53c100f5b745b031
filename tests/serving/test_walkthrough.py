"""Follows docs/deploying.md command by command, and tries the served page in a browser."""

import json
import re
import shlex
import socket
import urllib.request

from educe_jax import EduceClassifier
from tests import planted
from tests.prototypes.test_end_to_end import LABELS, TEXTS

PAGE = (planted.ROOT / "docs/deploying.md").read_text("utf-8").replace("\\\n", "")
COMMANDS = [shlex.split(line) for line in re.findall(r"(?m)^educe (.*)", PAGE)]


def task(number, text, label):
    """As Label Studio exports one, with the last word marked."""
    start = text.rindex(" ") + 1
    why = [{"start": start, "end": len(text), "text": text[start:], "labels": ["reason"]}]
    return {"id": number, "text": text, "topic": label, "why": why, "annotator": 1}


def test_from_an_export_to_a_served_model(run, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = list(map(task, range(len(TEXTS)), TEXTS, LABELS))
    (tmp_path / "tickets.json").write_text(json.dumps(tasks))
    *steps, (_, *serving) = COMMANDS
    printed = {name: run(name, *flags) for name, *flags in steps}
    assert "Handled automatically" in printed["calibrate"] and "he, she" in printed["audit"]
    scores = json.loads((tmp_path / "runs/tickets/metrics.json").read_text())["validation"]
    assert (
        scores["calibration"]["calibrated"]
        and scores["marked_rationales"]["excerpts"]["recall"] > 0.8
    )

    body = re.search(r"-d '(.*)'", PAGE)[1]
    expected = EduceClassifier.load("light").explain(json.loads(body)["texts"])
    assert "needs_review" in expected[0]
    server = planted.start("serve", *serving, "--port=0")
    try:
        line = next(line for line in server.stderr if "Serving on" in line)
        address = re.search(r"http://127\.0\.0\.1:(\d+)", line)
        with urllib.request.urlopen(f"{address[0]}/predict", body.encode()) as reply:
            assert json.load(reply) == {"records": expected}
        page = browser.new_page()
        page.goto(address[0])
        page.fill("#text", "😀 <b onclick=x>Hello</b>.\n\nI forgot my password.")
        page.wait_for_selector(".item")
        assert "account" in page.inner_text(".answer") and "<b onclick=x>" in page.inner_text(
            ".text"
        )
        assert "I forgot my password." in page.locator("mark").last.inner_text()

        with socket.create_connection(("127.0.0.1", int(address[1]))) as slow:
            head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
            slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b" 100 " in slow.recv(100)  # The request is under way.
            server.terminate()
            slow.sendall(body.encode())
            assert b" 200 " in slow.recv(100)
        assert server.wait(60) == 0
    finally:
        server.kill()
