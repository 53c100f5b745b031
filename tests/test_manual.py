"""The tutorial works word for word, the API page is current, and no link is broken."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests import api_page, planted

PAGES = [*planted.ROOT.glob("*.md"), *planted.ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page)


def wording(text):
    """Without the figures, which rounding moves, or the spaces, which the terminal's width does."""
    return re.sub(r"[-+]?\d[\d.e-]*|\s", "", text)


def test_the_tutorial_prints_what_it_shows_in_an_empty_folder(tmp_path):
    page = (planted.ROOT / "docs/tutorial.md").read_text("utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = "".join(blocks(page, "sh")).replace("8000", str(free.getsockname()[1]))
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(planted.ROOT),
        "JAX_PLATFORMS": "cpu",
        "no_proxy": "localhost",
        "COLUMNS": "100",
    }
    with subprocess.Popen(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    ) as shell:
        try:
            printed = wording(shell.communicate(timeout=1200)[0])
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    assert shell.returncode == 0
    shown = [line for block in blocks(page, "text") for line in block.splitlines() if line != "..."]
    assert [line for line in shown if wording(line) not in printed] == []
    assert "approved: false" not in (tmp_path / "runs/approved/concepts.yaml").read_text("utf-8")


def test_the_api_page_follows_the_docstrings():
    assert api_page.PATH.read_text("utf-8") == api_page.page(), "Run python -m tests.api_page."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
