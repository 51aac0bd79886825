"""Progress in a log."""

from gibbscert.cli import watching


def test_a_long_step_says_how_much_time_is_left(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(watching, "monotonic", lambda: clock[0])
    with watching.watching() as watch:
        for done in range(11):
            watch("Train members", done, 10)
            clock[0] += 10
    assert capsys.readouterr().err.splitlines() == [
        "Train members (10) …",
        "Train members 4/10, about 0:01:00 left",
        "Train members 8/10, about 0:00:20 left",
    ]
