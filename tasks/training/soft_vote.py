"""Join fitted classifiers into one that answers by the mean of their probabilities."""

from collections.abc import Sequence
from typing import Any

from sklearn.ensemble import VotingClassifier
from sklearn.preprocessing import LabelEncoder


def soft_vote(fitted: Sequence[Any], classes: LabelEncoder) -> VotingClassifier:
    """Return the vote of classifiers that were fitted on the same classes.

    It has only scikit-learn's classes, and so loads without gibbscert.
    """
    # The parts are fitted already, so the vote is given what its own `fit` would have set.
    vote = VotingClassifier([], voting="soft")
    vote.estimators_ = list(fitted)
    vote.le_ = classes
    vote.classes_ = classes.classes_
    return vote
