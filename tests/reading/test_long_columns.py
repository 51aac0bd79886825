"""A long column of numbers is read by a shorter way, to the same result."""

import numpy as np
import pandas as pd
import pytest

from gibbscert.tasks.table.numerals import numbers_of


@pytest.mark.parametrize("row", [0, 1_500])
@pytest.mark.parametrize("gap", ["0", "", "NA", None])
@pytest.mark.parametrize("cell", ["1e5", ".5", "-inf", "-nan", "none", " 7", "5%", "1,5", "0x10"])
def test_a_cell_reads_alike_in_a_long_column_and_a_short_one(cell, gap, row):
    cells = ["2.5"] * 2_000
    cells[row : row + 2] = cell, gap
    column, part = pd.Series(cells, dtype="str"), slice(row, row + 10)
    long, short = numbers_of(column, "."), numbers_of(column[part], ".")
    np.testing.assert_array_equal(long.values[part], short.values)
    np.testing.assert_array_equal(long.stray[part], short.stray)
