"""Error bounds for Gibbs classifiers: numbers in, numbers out.

>>> round_up(gibbs_bound([3, 9, 14, 20, 41], 500, hypotheses=20, delta=0.01).bound, 4)
0.0661

`docs/bounds.md` has the manual and the proofs.
"""

from .gaffke import gaffke_bound, pooled_gaffke
from .gibbs import GibbsBound, gibbs_bound
from .methods import METHODS, epsilon
from .next_period import next_period_bound
from .one_classifier import clopper_pearson, kl_bound
from .optimal import optimal_schedule
from .pac_bayes import pac_bayes_kl
from .pooled_mean import pooled_from_mean, pooled_limit
from .problem import Margin, Schedule
from .rounding import round_up
from .several_rates import gap_bound, mix_bound, ratio_bound

__all__ = [
    "METHODS",
    "GibbsBound",
    "Margin",
    "Schedule",
    "clopper_pearson",
    "epsilon",
    "gaffke_bound",
    "gap_bound",
    "gibbs_bound",
    "kl_bound",
    "mix_bound",
    "next_period_bound",
    "optimal_schedule",
    "pac_bayes_kl",
    "pooled_from_mean",
    "pooled_gaffke",
    "pooled_limit",
    "ratio_bound",
    "round_up",
]
