"""The same jobs with pandas and scikit-learn alone, as a process for `speed.py` to measure.

python benchmarks/plain.py validate TABLE WORKERS
python benchmarks/plain.py predict TABLE PIPELINE
"""

import sys

import joblib
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def validate(rows: pd.DataFrame, workers: str) -> None:
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
    labels = rows.pop("label") == "class 1"  # scikit-learn takes twice as long over text
    cross_validate(pipeline, rows, labels, cv=2, n_jobs=int(workers))


def predict(rows: pd.DataFrame, pipeline: str) -> None:
    answers = joblib.load(pipeline).predict(rows.drop(columns="label"))
    pd.DataFrame({"prediction": answers}).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    job, table, option = sys.argv[1:]
    {"validate": validate, "predict": predict}[job](pd.read_csv(table), option)
