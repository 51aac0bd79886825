"""A polars LazyFrame gives what the same rows give once they are collected."""

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import signal_table

from gibbscert.estimator import CertifiedClassifier, certify_holdout, certify_predictions, load

ROWS = pl.from_pandas(signal_table().dropna())
X, y = ROWS.drop("label"), ROWS["label"]


def pipeline():
    numbers = [name for name, dtype in X.schema.items() if dtype.is_numeric()]
    return make_pipeline(make_column_transformer(("passthrough", numbers)), LogisticRegression())


@pytest.mark.parametrize("learner", ["logistic", pipeline()], ids=["named", "pipeline"])
def test_the_estimator_and_its_saved_model_take_one(learner, here):
    lazy = CertifiedClassifier(learner, subject="single").fit(X.lazy(), y)
    eager = CertifiedClassifier(learner, subject="single").fit(X, y)
    assert lazy.certificate_ == eager.certificate_
    expected = eager.predict(X).tolist()
    assert lazy.predict(X.lazy()).tolist() == expected
    assert load(lazy.save("bundle")).predict(X.lazy()).tolist() == expected


def test_certify_holdout_takes_one():
    model = pipeline().fit(X[:150], y[:150])
    lazy = certify_holdout(model, X[150:].lazy(), y[150:], trained_on=X[:150].lazy())
    eager = certify_holdout(model, X[150:], y[150:], trained_on=X[:150])
    assert lazy.model_dump() == eager.model_dump()


def test_certify_predictions_takes_one():
    is_wrong = np.random.default_rng(0).random(len(y)) < 0.2
    answers = pl.DataFrame({"label": y, "member": np.where(is_wrong, y[0], y.to_list())})
    assert certify_predictions(answers.lazy(), "label") == certify_predictions(answers, "label")
