"""The models that a certificate can be about."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subject:
    name: str
    title: str
    phrase: str
    """Names one such model, from its {learner}, its {members} and the table's {rows}."""
    explanation: str = ""
    is_retrained: bool = False
    """It is trained on all rows, so its members are not kept."""


GIBBS = Subject(
    "gibbs",
    "Gibbs ensemble",
    "Gibbs ensemble of {members}",
    "Each prediction comes from one member, drawn at random.",
)
FULL_CLASSIFIER = Subject(
    "full", "full classifier", "{learner} classifier trained on all {rows} rows", is_retrained=True
)
VOTE = Subject(
    "vote",
    "majority vote",
    "majority vote of {members}",
    "Each prediction is the class that most members choose.",
)
MEMBER = Subject("member", "drawn member", "drawn {learner} member")
SINGLE = Subject("single", "single model", "{learner} model")
SUBJECTS = {one.name: one for one in (GIBBS, FULL_CLASSIFIER, VOTE, MEMBER, SINGLE)}
