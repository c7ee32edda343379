import pytest

from simstudy import progress


@pytest.mark.parametrize("is_terminal", [False, True])
def test_time_left_ignores_the_start_and_waits_for_a_pace(monkeypatch, capsys, is_terminal):
    now = 0.0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    meter, told = progress.Meter(36_000, "fits"), set()
    now = 9.0  # the workers have started, and then do 100 fits a second
    for _ in range(1200):
        meter.advance()
        meter.tick()
        told.add(meter.time_left())
        now += 0.01
    meter._bar.refresh()
    shown = capsys.readouterr().err
    assert "" in told and all(text.startswith("; about 05:") for text in told - {""})
    assert "of 36,000 fits in" in shown and "; about 05:4" in shown
    meter.close()
