from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from gibbscert.tasks.splits.splits import Splits


def splits(scheme, units=103, reserved=3, validation=0.2):
    return Splits(scheme=scheme, seed=7, units=units, reserved=reserved, validation=validation)


@pytest.mark.parametrize("share", [0.4, 0.6])
def test_every_subset_is_equally_likely(share):
    small = splits("random", 5, 0, share)
    counts = Counter(small.copies(split).tobytes() for split in range(5_000))
    assert len(counts) == 10
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_each_partition_withholds_each_unreserved_row_once():
    withheld = np.array([splits("kfold").copies(split) == 0 for split in range(10)])
    for partition in (withheld[:5], withheld[5:]):
        assert partition.sum(axis=0).tolist() == [0] * 3 + [1] * 100
    assert (withheld[:5] != withheld[5:]).any()


@pytest.mark.parametrize("scheme", ["random", "kfold", "bootstrap"])
def test_reserved_rows_are_always_kept_once_and_the_share_is_met(scheme):
    copies = np.array([splits(scheme).copies(split) for split in range(200)])
    assert (copies[:, :3] == 1).all()
    assert (copies[:, 3:] == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert (copies == 0).sum(axis=1).tolist() == splits(scheme).validation_sizes(200)
