"""Files from statistics packages, with nested values, in sections, or with broken formulas."""

import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from support import GIBBSCERT, saved, signal_table

from gibbscert.configs.errors import InputError

ROWS = signal_table(60).fillna({"colour": "red"})
WRITERS = {
    "Stata": pyreadstat.write_dta,
    "old Stata": lambda rows, path: rows.to_stata(path, write_index=False, version=114),
    "SAS transport": pyreadstat.write_xport,
    "SPSS": pyreadstat.write_sav,
    "packed SPSS": lambda rows, path: pyreadstat.write_sav(rows, path, compress=True),
}


@pytest.mark.parametrize("format", WRITERS)
def test_a_statistics_packages_file_is_its_csv_twin(read, tmp_path, format):
    WRITERS[format](ROWS, path := tmp_path / "saved")
    found = read(path)
    assert found.cells.format in format
    found.assert_same_as(read(ROWS.to_csv(index=False)))
    with pytest.raises(InputError, match="cannot be read"):
        read(path.read_bytes()[:300])


def test_a_code_is_read_as_its_label_unless_most_values_have_none(read, tmp_path):
    rows = pd.DataFrame({"age": [31.0, 99, 47, 52], "label": [1.0, 2, None, 1]})
    labels = {"age": {99: "refused"}, "label": {1: "yes", 2: "no"}}
    pyreadstat.write_sav(rows, tmp_path / "t.sav", variable_value_labels=labels)
    found = read(tmp_path / "t.sav")
    assert (found.labels, found.kinds) == (["yes", "no", None, "yes"], {"age": "numeric"})


def test_durations_are_numbers_structs_are_columns_and_lists_are_named(read, tmp_path):
    table = {
        "wait": pa.array([1_500, 3_000, None], pa.duration("ms")),
        "box": [{"w": 1.5, "lid": {"on": "yes"}}, None, {"w": 2.5, "lid": {"on": "no"}}],
        "label": ["a", "b", "a"],
    }
    table = {name: [*column] * 10 for name, column in table.items()}
    table["tags"] = [[row, 2] for row in range(30)]
    pyarrow.parquet.write_table(pa.table(table), tmp_path / "t.parquet")
    found = read(tmp_path / "t.parquet")
    kinds = {"wait": "numeric", "box.w": "numeric", "box.lid.on": "categorical", "tags": "list"}
    assert found.kinds == kinds and "'tags': it holds lists" in found.notices
    np.testing.assert_array_equal(found.features["wait"][:3], [1.5, 3, np.nan])


@pytest.mark.parametrize("again", ["", "size,weight,colour,label\n"])
def test_the_title_of_a_second_section_is_no_row(read, again):
    first, second = ROWS[:30].to_csv(index=False), ROWS[30:].to_csv(index=False, header=False)
    found = read(f"Spring\n{first}\nAutumn\n{again}{second}")
    found.assert_same_as(read(ROWS.to_csv(index=False)))
    assert "section title, such as 'Autumn'" in found.notices


def test_a_row_with_only_a_category_is_no_title(read):
    assert read("colour,label\nred,a\nblue,\nred,b\n").labels == ["a", None, "b"]


def test_a_header_that_lacks_a_name_is_called_short(read):
    with pytest.raises(InputError, match="one name short"):
        read("w,d\nsmall,1.5,2\nbig,2.5,3\nsmall,1.1,4\n", target="1")


@pytest.mark.parametrize("gap", ["\t", " ", " ,\t"])
def test_arff_values_may_be_parted_by_gaps_and_followed_by_a_comment(read, gap):
    head = "@relation r\n@attribute x real\n@attribute town string\n@attribute c {a,b}\n@data\n"
    found = read(f"{head}1.5{gap}'New York'{gap}a % odd\n2.5{gap}Oslo{gap}b\n")
    assert (list(found.features["town"]), found.labels) == (["New York", "Oslo"], ["a", "b"])


def test_a_broken_formula_is_named_in_a_sheet_and_in_its_csv(read, tmp_path):
    rows = ROWS.assign(weight=["#REF!"] * 50 + [1.5] * 10)
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Fruit")
    for row in [list(rows), *rows.astype(object).where(rows.notna(), None).to_numpy().tolist()]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    for content in (tmp_path / "t.xlsx", rows.to_csv(index=False)):
        assert "In column 'weight', 50 of 60 cells are #REF!" in read(content).notices


def test_a_terminal_that_lacks_a_letter_gets_no_traceback_and_a_file_loses_none(here, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    saved(signal_table().replace({"sweet": "słodki", "sour": "酸"}), here / "t.csv")
    certify = "certify t.csv --learner knn --untracked --out b"
    for command in ("inspect t.csv", certify, "predict b t.csv"):
        out = subprocess.run([*GIBBSCERT, *command.split()], capture_output=True, check=True).stdout
    assert set(out.decode().split()) == {"prediction", "słodki", "酸"}
