"""What a certificate takes on trust, in plain words."""

from .document import Assumption, Certificate

ASSUMPTIONS: dict[Assumption, str] = {
    "independent-rows": "The rows are independent draws from the source that new rows come from.",
    "independent-groups": "The groups are independent draws from the source of new groups.",
    "rows-like-the-window": (
        "Given the past, the window's rows and the coming rows are independent draws from one "
        "source. No test can prove that."
    ),
    "blocks-like-the-window": (
        "Given the past, the window's blocks of time and the coming blocks are independent draws "
        "from one source. No test can prove that."
    ),
    "no-more-surprising": (
        "The next period is no more surprising than the past ones were, and has about as many "
        "rows. The confidence is an average over periods, so it says nothing of one that you know "
        "to be special."
    ),
    "labels-complete": "Whether a recent row has its label yet does not depend on that label.",
    "prevalence-exact": (
        "The plan's prevalence is exact, and within each class the rows are like new ones of that "
        "class. A table that was oversampled, or matched on other columns, is not."
    ),
    "hash-is-random": "The seed, taken from the table's SHA-256, is as good as a random one.",
    "seed-not-chosen": "The seed that the author gave was picked at random, before any result.",
    "plan-fixed": "The plan and the column types were not chosen by looking at results.",
    "no-outside-fitting": "No column was selected, scaled or built from these rows beforehand.",
    "row-by-row": "Each prediction depends on its own row alone, and not on the rest of a batch.",
    "repeats-are-real": "Repeated rows recur just as often in new data.",
    "repeats-are-groups": "Rows that look alike are copies of one case, and no others are.",
    "unlabeled-rows-fresh": "The unlabeled rows are a random sample that served for nothing else.",
    "model-made-without-these-rows": "No row here helped to train, tune or choose the model.",
    "models-fixed-in-advance": (
        "No model or prompt was trained, tuned or revised on these rows. Each column is one "
        "model's answers, and every model that was tried on them has a column or is counted in "
        "--attempts."
    ),
    "validation-as-reported": (
        "Every member tried is listed, none saw its validation rows, "
        "and those rows were drawn without regard to their labels."
    ),
}


_MAIN_ASSUMPTIONS = (
    *("independent-rows", "independent-groups", "rows-like-the-window", "blocks-like-the-window"),
    *("no-more-surprising", "prevalence-exact"),
    *("model-made-without-these-rows", "models-fixed-in-advance"),
)


def trust_note(certificate: Certificate) -> str:
    """Say what the claims assume about where the rows come from. The report has all the rest."""
    main = [ASSUMPTIONS[name] for name in certificate.assumptions if name in _MAIN_ASSUMPTIONS]
    return f"Taken on trust: {' '.join(main)}"
