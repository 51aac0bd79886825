"""What a walk forward is timed against: pandas, and `cross_validate` over the latest weeks.

python benchmarks/plain_walk.py ELECTRICITY LEARNER FITS
"""

import sys

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS_IN_A_WEEK = 7 * 48
LEARNERS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "gradient-boosting": HistGradientBoostingClassifier(),
    "random-forest": RandomForestClassifier(50),
}

if __name__ == "__main__":
    table, learner, fits = sys.argv[1:]
    rows = pd.read_csv(table).drop(columns="time")
    labels = rows.pop("label") == "up"
    weeks = TimeSeriesSplit(int(fits), test_size=ROWS_IN_A_WEEK)
    cross_validate(LEARNERS[learner], rows, labels, cv=weeks, n_jobs=-1)
