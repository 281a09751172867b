"""What shows while a long task lasts."""

import queue

from leofuzz._cli import live, tasks


def test_a_long_task_is_told_again_and_again(monkeypatch):
    monkeypatch.setattr(tasks, "_FIRST_LINE_S", 0)
    monkeypatch.setattr(tasks, "_LINE_INTERVAL_S", 0.001)
    lines = queue.Queue()
    with tasks.told_in_lines("Compiling", lines.put):
        told = [lines.get(timeout=60) for _ in range(3)]
    assert all(line.startswith("Compiling (") and line.endswith(" s so far)") for line in told)


def test_a_short_task_says_nothing(monkeypatch):
    monkeypatch.setattr(tasks, "_FIRST_LINE_S", 3600)
    lines = []
    with tasks.told_in_lines("Compiling", lines.append):
        pass
    assert lines == []


def test_a_terminal_shows_a_row_with_the_task_as_plain_text(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich._console", None)
    with live.TaskRows().showing("Compiling [bold]p.c"):
        pass
    assert "Compiling [bold]p.c" in capsys.readouterr().out
