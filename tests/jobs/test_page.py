"""The report, as Chromium parses it, and the other places where users' text is shown."""

import os
import subprocess
import sys
import time

import pytest
from jobs_support import REPEATABLE
from markdown_it import MarkdownIt
from pages import MARKUP, Page

SOURCE = f"{MARKUP}'$(touch pwned).c"
CODE = """
    #include <stdio.h>
    volatile int sink;
    int main(void) {
      int first = getchar();
      if (first == '!')
        sink = 1 / (first - '!'); // </code></pre><script>alert(1)</script>
      if (first == 999) // </table><b id=pwned> blocks
        sink = 2 / sink;
      return 0;
    }
"""


def in_chromium(path):
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += [f"--user-data-dir={path.parent}/chromium", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", *flags, "--dump-dom", path.as_uri()]
    return Page(subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)


@pytest.fixture(scope="module")
def built(module_work):
    work = module_work
    work.write(SOURCE, CODE)
    work.bitcode(SOURCE)
    lines = (f"/src/{SOURCE}:{n}:1: warning: Division by zero \x07\u202e{MARKUP}\n" for n in (6, 8))
    work.write("w.txt", "".join(lines))
    work.printed = work.leofuzz("verify", "prog.bc", "--warnings", "w.txt", "-E", 5000, *REPEATABLE)
    work.leofuzz("report")
    return work


@pytest.fixture(scope="module")
def page(built):
    return in_chromium(built.path / "leofuzz-out/report.html")


def test_verdicts_come_first(page):
    sections = [each["id"] for tag, each in page.elements if tag == "section"]
    assert sections == ["verdicts", "findings", "targets", "campaign"]
    assert "2 warnings: 1 confirmed, 1 not reached." in page.text


def test_a_pending_target_shows_the_source_of_its_blocking_branch(page):
    assert "if (first == 999)" in page.text.partition("blocking-row")[2].partition("\n")[0]


def test_a_finding_has_its_stack_and_command(page):
    assert "sh -- leofuzz-out/findings/0001/reproduce.sh" in page.text
    assert f"#0{SOURCE}:6main" in page.text


def test_there_are_four_charts(page):
    lines = [each["points"] for tag, each in page.elements if tag == "polyline"]
    assert (len(lines), all(lines)) == (5, True)
    assert all(title in page.text for title in ("Targets", "Coverage", "Stages", "Energy"))


def test_the_page_stands_alone_and_text_stays_text(page):
    assert not page.tags & {"script", "img", "link", "iframe"}
    ids = {each.get("id") for _, each in page.elements}
    links = {each["href"] for _, each in page.elements if "href" in each}
    assert "pwned" not in ids
    assert links <= {f"#{each}" for each in ids}
    assert r"\x07\u202e" + MARKUP in page.text


def test_so_it_does_in_markdown_and_on_the_terminal(built):
    summary = (built.path / "leofuzz-out/summary.md").read_text()
    shown = Page(MarkdownIt().enable("table").render(summary))
    assert not shown.tags & {"a", "img", "b"}
    assert [tag for tag, _ in shown.elements].count("td") == 8
    explained = Page(MarkdownIt().render(summary.partition("\n- ")[2]))
    assert shown.text.count(MARKUP) - explained.text.count(MARKUP) == 6
    assert MARKUP in explained.text and "if (first == 999) // </table>" in explained.text
    assert "\x07" not in built.printed.stdout


def test_a_running_campaign_has_a_page(built):
    command = [sys.executable, "-m", "leofuzz", "fuzz", "leofuzz-out/build", "-o", "running"]
    with subprocess.Popen(command, cwd=built.path, stdout=subprocess.DEVNULL) as campaign:
        try:
            while not (built.path / "running/default/progress.csv").exists():
                assert campaign.poll() is None
                time.sleep(0.05)
            built.leofuzz("report", "running")
        finally:
            campaign.terminate()
    text = Page((built.path / "running/report.html").read_text()).text
    assert "The campaign has not ended" in text
    assert "1 pending" in text or "2 pending" in text
