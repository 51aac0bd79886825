"""A model in the bundle `b`, and its monitor."""

import pytest
from support import saved


@pytest.fixture
def certified(certify, here):
    def run(rows, *flags):
        flags = ("--subject", "single", "--learner", "logistic", *flags)
        ended = certify(saved(rows, here / "t.csv"), *flags, "--out", "b")
        assert ended.status == 0, ended.out + ended.err

    return run


@pytest.fixture
def look(cli, here):
    def run(rows, *flags):
        data = saved(rows, here / "later.csv")
        return cli("monitor", "b", "--data", data, *flags, "--untracked", "--json")

    return run
