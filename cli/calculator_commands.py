"""The commands `bound` and `figures`, which calculate from counts and need no data."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from ..configs.errors import InputError
from .options import Json
from .output import print_json, say

Confidence = Annotated[float, typer.Option(help="The chance that the bound holds.")]


def bound(
    errors: Annotated[
        list[str], typer.Option(help="The selected members' error counts, as 3,9,14.")
    ],
    size: Annotated[
        list[str],
        typer.Option(help="Validation rows: one number, as 1000, or one for each member."),
    ],
    hypotheses: Annotated[
        str | None, typer.Option(help="Members tried, selected or not: 20, or C(1000,100).")
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            help="auto, pooled, uniform, nearly-uniform, nearly-uniform-observed, telescoping, "
            "closed-form, optimal-telescoping, ideal or pac-bayes-kl."
        ),
    ] = "auto",
    confidence: Confidence = 0.95,
    side: Annotated[str, typer.Option(help="upper or lower.")] = "upper",
    tail: Annotated[str, typer.Option(help="hoeffding, kl or binomial.")] = "hoeffding",
    weights: Annotated[str | None, typer.Option(help="How often each member is drawn.")] = None,
    fraction: Annotated[
        float | None, typer.Option(help="The share to be selected, as planned beforehand.")
    ] = None,
    least_size: Annotated[
        int | None, typer.Option(help="The fewest validation rows of any member tried.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Bound a Gibbs ensemble's error from its members' validation counts."""
    from ..bounds import gibbs_bound
    from ..bounds.rounding import bound_percent, confidence_percent

    sizes = _numbers("--size", ",".join(size))
    try:
        result = gibbs_bound(
            _numbers("--errors", ",".join(errors)),
            sizes[0] if len(sizes) == 1 else sizes,
            None if hypotheses is None else _count(hypotheses),
            delta=delta_of(confidence),
            method=method,
            side=side,
            tail=tail,
            weights=None if weights is None else _numbers("--weights", weights),
            fraction=fraction,
            least_size=least_size,
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    tried = result.hypotheses if result.hypotheses < 2**53 else hypotheses
    if as_json:
        shown = ("bound", "side", "validation_error", "method", "selected")
        print_json(
            {key: getattr(result, key) for key in shown}
            | {"hypotheses": tried, "confidence": confidence}
        )
        return
    limit = f"at most {bound_percent(result.bound)}"
    if side == "lower":
        limit = f"at least {math.floor(result.bound * 1e4) / 100:.2f}%"
    say(
        f"With {confidence_percent(confidence)} confidence, the Gibbs ensemble of "
        f"{result.selected:,} of {tried} members misclassifies {limit} of new rows.",
        "bold",
    )
    say(f"Its validation error is {result.validation_error:.2%}; the method is {result.method}.")


def figures(
    out: Annotated[Path, typer.Option(help="The folder for the two pictures.")] = Path("figures"),
    size: Annotated[
        int, typer.Option(min=1, max=10**10, help="Validation rows of each member.")
    ] = 10_000,
    confidence: Annotated[float, typer.Option(min=0.64, help="The bounds' confidence.")] = 0.95,
) -> None:
    """Redraw the figures of Bax and Kooti's paper: margin against selectivity, and variety."""
    from ..tasks.report.paper_figures import draw_figures

    for path in draw_figures(out, size, delta_of(confidence)):
        say(path)


def delta_of(confidence: float) -> float:
    """Return the risk δ that this confidence leaves. Raises InputError unless 0 < δ < 1.

    >>> delta_of(0.95)
    0.05
    """
    delta = round(1 - confidence, 15)
    if not 0 < delta < 1:
        raise InputError(f"--confidence is between 0 and 1, such as 0.95, not {confidence:g}.")
    return delta


def _numbers(flag: str, text: str) -> list[float]:
    try:
        numbers = [float(item) for item in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between them, not {text!r}.") from None
    return [int(number) if number.is_integer() else number for number in numbers]


def _count(text: str) -> int:
    if subsets := re.fullmatch(r"C\((\d{1,7}), ?(\d+)\)", text):
        return math.comb(int(subsets[1]), int(subsets[2]))
    if power := re.fullmatch(r"(\d+)e(\d{1,6})", text):
        return int(power[1]) * 10 ** int(power[2])
    if not text.isdecimal():
        raise InputError(f"--hypotheses is a count, such as 20, 1e9 or C(1000,100), not {text!r}.")
    return int(text)
