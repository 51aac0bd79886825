import re

import matplotlib.image
import pytest
from scipy.stats import beta

from gibbscert.bounds.rounding import bound_percent, confidence_percent


def test_bound_gives_the_reference_value(cli):
    flags = ("--errors", "3,9,14,20,41", "--size", 500, "--hypotheses", 20, "--confidence", 0.99)
    assert cli("bound", *flags, "--json").json["bound"] == pytest.approx(0.06606679, abs=1e-7)
    assert "at most 6.61%" in cli("bound", *flags).out
    assert cli("bound", *flags, "--side", "lower", "--json").json["bound"] < 0.0348


def test_bound_takes_a_huge_number_of_hypotheses(cli):
    answer = cli(
        "bound",
        "--errors",
        0,
        "--size",
        10**7,
        "--hypotheses",
        "C(20000,2000)",
        "--method",
        "uniform",
        "--json",
    ).json
    assert (answer["hypotheses"], 0.01 < answer["bound"] < 0.02) == ("C(20000,2000)", True)


@pytest.mark.parametrize(
    "flags",
    [
        "--errors 9 --size 5",
        "--errors a --size 5",
        "--errors 1,2 --size 5 --hypotheses 1",
        "--errors 1 --size 5 --confidence 95",
    ],
)
def test_bound_refuses_impossible_counts(cli, flags):
    assert cli("bound", *flags.split()).status == 2


def test_printing_rounds_to_the_safe_side():
    assert [bound_percent(rate) for rate in (0.050001, 0.05, 0.0000123, 1.0)] == [
        "5.01%",
        "5.00%",
        "0.0013%",
        "100.00%",
    ]
    assert [confidence_percent(level) for level in (0.95, 0.999999)] == ["95%", "99.9999%"]


def test_the_two_questions_of_size_agree(cli):
    needed = cli("size", "--error", 0.03, "--max-error", 0.05, "--json").json["rows"]
    for subject, rows in needed.items():
        enough, fewer = (
            cli("size", "--error", 0.03, "--rows", n, "--json").json["bound"][subject]
            for n in (rows, rows * 9 // 10)
        )
        assert enough <= 0.05 < fewer
    assert cli("size", "--error", 0.05, "--max-error", 0.05).status == 2


@pytest.mark.parametrize(
    ("requirement", "flags"),
    [
        ("recall>=0.75", "--expect 0.8 --share 0.25"),
        ("precision>=0.6", "--expect 0.7 --share 0.1"),
        ("f1>=0.6", "--expect 0.7 --share 0.3"),
        ("auc>=0.8", "--expect 0.85 --share 0.25"),
        ("balanced-error<=0.3", "--expect 0.25 --share 0.25"),
        ("cost<=0.5", "--expect 0.4 --cost Yes=5"),
        ("answered>=0.8", "--expect 0.85"),
    ],
)
def test_size_answers_both_questions_for_every_measure(cli, requirement, flags):
    measure, limit = re.split("[<>]=", requirement)
    rows = cli("size", *flags.split(), "--require", requirement, "--json").json["rows"]["single"]
    enough, fewer = (
        cli("size", *flags.split(), "--measure", measure, "--rows", n, "--json").json["bound"][
            "single"
        ]
        for n in (rows, rows * 8 // 10)
    )
    assert enough <= float(limit) < fewer if "<" in requirement else enough >= float(limit) > fewer


def test_size_counts_only_the_rows_of_the_class(cli):
    flags = ("--measure", "recall", "--expect", 0.8, "--rows", 4_000, "--json")
    assert cli("size", *flags, "--share", 0.25).json["bound"]["single"] == pytest.approx(
        beta.ppf(0.05, 400, 101)
    )
    assert "--share" in cli("size", *flags).err


def test_figures_draws_both(cli):
    paths = cli("figures", "--size", 1_000).out.split()
    assert [matplotlib.image.imread(path).std() > 0.05 for path in paths] == [True, True]
