"""Draw the two figures of Bax and Kooti's paper, and add the optimal telescoping bound."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ...bounds import epsilon
from .charts import COLOURS, STYLE

_CURVES = {
    "closed-form": "Eq. 8 (closed form)",
    "nearly-uniform": "Eq. 6 (nearly uniform)",
    "telescoping": "Eq. 11 (telescoping)",
    "optimal-telescoping": "optimal telescoping",
    "ideal": "ideal",
}


def draw_figures(folder: Path, size: int, delta: float) -> list[Path]:
    """Write both figures for validation sets of `size` rows, and return the pictures' paths."""
    selected = np.unique(np.geomspace(1, 10**6, 37).round().astype(int)).tolist()
    figures = {
        "selectivity": (
            "Selectivity has a price (m = 1,000,000",
            "selected fraction s/m",
            {s / 10**6: (10**6, s) for s in selected},
        ),
        "variety": (
            "Variety is free (s/m = 1%",
            "hypotheses m",
            {100 * s: (100 * s, s) for s in selected},
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    with rc_context({**STYLE, "text.parse_math": True}):
        for name, (title, label, points) in figures.items():
            figure = Figure(figsize=(8, 4), layout="constrained")
            axes = figure.subplots()
            for colour, (method, legend) in zip(COLOURS, _CURVES.items(), strict=False):
                margins = [epsilon(method, m, s, size, delta) for m, s in points.values()]
                axes.semilogx(list(points), margins, color=colour, label=legend)
            axes.set(
                xlabel=label, ylabel="margin ε", title=f"{title}, n = {size:,}, δ = {delta:g})"
            )
            axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
            figure.savefig(folder / f"{name}.png", dpi=130)
    return [folder / f"{name}.png" for name in figures]
