"""A long table is read by shorter ways, to the same result."""

import numpy as np
import pandas as pd
import pytest

from gibbscert.configs.errors import InputError
from gibbscert.configs.reading import FileOptions
from gibbscert.tasks.data.numerals import numbers_of
from gibbscert.tasks.data.readers import csv_files
from gibbscert.tasks.data.readers.files import read_cells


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


@pytest.mark.parametrize("piece", [1, 30, 200])
@pytest.mark.parametrize("end", ["", "\n", "\n\n\n", "\nx,note,label\n1,b,no\nTotal,,\n"])
@pytest.mark.parametrize("note", ["é", '"a, b"', '"two\nlines"', '"a\n1,b,no\nc"', '"open'])
def test_a_file_reads_alike_in_pieces_and_whole(tmp_path, monkeypatch, piece, end, note):
    rows = [
        f"{row}.5,{note if row == 7 else 'a'},{'yes' if row % 2 else 'no'}" for row in range(40)
    ]
    file = tmp_path / "rows.csv"
    file.write_text("\n".join(["A title", "", "x,note,label", *rows]) + end, encoding="utf-8")

    def outcome():
        try:
            cells = read_cells(file, FileOptions())
        except InputError as error:
            return str(error)
        return cells.frame.to_dict("list"), cells.notices

    whole = outcome()
    monkeypatch.setattr(csv_files, "_PIECE", piece)
    assert outcome() == whole
    assert isinstance(whole, str) == (note == '"open')
