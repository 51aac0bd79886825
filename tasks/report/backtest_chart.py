"""The report's chart of a backtest."""

from matplotlib.ticker import PercentFormatter

from ..certificate.document import Certificate
from .charts import COLOURS, chart


def backtest_chart(certificate: Certificate) -> str:
    """At each cut the bound, and the error in the window after it. The last cut is the run's."""
    cuts, period = certificate.backtest, certificate.data.period
    assert period is not None
    bounds = [*(cut.bound for cut in cuts), 0 if certificate.is_withheld else certificate.bound]
    with chart(3.0) as (axes, svg):
        axes.bar(range(len(bounds)), bounds, 0.5, color=COLOURS[0], alpha=0.25, label="bound")
        for is_refuted, label, colour in (
            (False, "error in the next window", COLOURS[0]),
            (True, "the same, where a claim was refuted", COLOURS[4]),
        ):
            if places := [at for at, cut in enumerate(cuts) if bool(cut.refuted) == is_refuted]:
                errors = [cuts[at].later_error or 0 for at in places]
                axes.plot(places, errors, "o", ms=8, color=colour, label=label, clip_on=False)
        ends = [one.text(one.window_until) for one in (*(cut.period for cut in cuts), period)]
        own = "withheld" if certificate.is_withheld else "this certificate"
        axes.set_xticks(range(len(bounds)), [*ends[:-1], f"{ends[-1]}\n({own})"])
        axes.set_xlabel("end of the validation window")
        axes.set_ylim(bottom=0)
        axes.xaxis.grid(False)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
        return svg()
