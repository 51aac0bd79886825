"""Tables of tickets in a made-up language."""

import numpy as np
import pandas as pd

SINGLE = ("--subject", "single", "--learner", "linear-svm")

_SYLLABLES = [first + second for first in "bdgkmnprstvz" for second in "aeiou"]
WORDS = np.array(["".join(one) for one in np.random.default_rng(0).choice(_SYLLABLES, (900, 4))])


def tickets(rows=300, seed=0, classes=4, noise=0.1):
    """Each intent has five words of its own. A share of the tickets use another's, by chance."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    topics = np.where(random.random(rows) < noise, random.integers(classes, size=rows), labels)
    own = WORDS[5 * topics[:, None] + random.integers(5, size=(rows, 3))]
    words = random.permuted(np.hstack([own, random.choice(WORDS[400:], (rows, 5))]), axis=1)
    texts = [" ".join(one).capitalize() for one in words]
    return pd.DataFrame({"ticket": texts, "label": [f"intent {label}" for label in labels]})
