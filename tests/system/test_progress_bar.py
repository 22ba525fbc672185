import logging
import time

import pytest

from nmt.system import progress_bar as bars
from nmt.system.console import log
from nmt.system.progress_bar import Bar, advance, progress_bar


def test_the_time_left_leaves_out_what_an_earlier_command_did():
    bar = Bar("Training", 100, done=60, done_before=50, started=time.monotonic() - 30)
    assert str(bar) == " 60%  Training  0:02:00 left"


def test_work_of_unknown_size_shows_the_time_so_far():
    assert str(Bar("Learning", 0, started=time.monotonic() - 65)) == "Learning  0:01:05 so far"


def test_only_the_innermost_bar_advances_and_only_by_its_own_unit():
    advance(1, "bytes")
    with progress_bar("outer", 10, "bytes") as outer:
        with progress_bar("inner", 10, "bytes") as inner:
            advance(3, "bytes")
            advance(4, "source tokens")
        advance(2, "bytes")
    assert (outer.done, inner.done) == (2, 3)


@pytest.mark.parametrize(("level", "is_shown"), [(logging.INFO, True), (logging.WARNING, False)])
def test_without_a_terminal_long_work_logs_lines_unless_quiet(monkeypatch, level, is_shown):
    lines = []
    monkeypatch.setattr(bars, "_SECONDS_UNSEEN", 0)
    monkeypatch.setattr(bars, "_SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(log, "isEnabledFor", lambda asked: asked >= level)
    monkeypatch.setattr(log, "info", lambda bar: lines.append(str(bar)))
    with progress_bar("Testing", 4) as bar:
        bar.done = 1
        deadline = time.monotonic() + (60 if is_shown else 0.1)
        while not any("25%  Testing" in line for line in lines) and time.monotonic() < deadline:
            time.sleep(0.01)
    assert any("25%  Testing" in line for line in lines) == is_shown
