"""One table gives the same bits in every format."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gibbscert.configs.errors import InputError
from gibbscert.configs.reading import FileOptions
from gibbscert.tasks.data.readers.files import read_cells

FRAME = pd.DataFrame(
    {
        "share": [0.1, 2.675, -0.0, 1e-7],
        "single": np.array([0.1, 0.7, 3.3, 9], np.float32),
        "count": pd.array([1, None, 30, 4], "Int64"),
        "ward": [1.0, 2.0, np.nan, 1.0],
        "ripe": [True, False, True, True],
        "town": ["Bern", None, "None", "Bern"],
        "picked": pd.to_datetime(["2024-01-31", "2024-02-01", None, "2023-12-25"]),
        "label": [1, 0, 1, 2],
    }
)
OVERRIDES = {"categorical": "ward", "numeric": "picked"}


def saved(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def workbook(**sheets):
    def write(content):
        with pd.ExcelWriter(content) as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)

    return saved(write)


def arrow_stream(content):
    table = pa.Table.from_pandas(FRAME)
    with pa.ipc.new_stream(content, table.schema) as stream:
        stream.write_table(table)


DOUBLE = FRAME.assign(single=[0.1, 0.7, 3.3, 9])
TWINS = {
    "frame": lambda: FRAME.set_axis([7, 7, 3, 1]),
    "objects": lambda: DOUBLE.astype(object),
    # A copy, since pandas 3.0.0 overwrites the missing dates of the frame that it converts.
    "Arrow types": lambda: FRAME.copy().convert_dtypes(dtype_backend="pyarrow"),
    "Parquet": lambda: FRAME.set_axis([7, 7, 3, 1]).astype({"label": "category"}).to_parquet(),
    "Feather": lambda: saved(FRAME.to_feather),
    "Arrow stream": lambda: saved(arrow_stream),
    "Excel": lambda: workbook(fruit=DOUBLE),
    "JSON Lines": lambda: DOUBLE.to_json(orient="records", lines=True, date_format="iso"),
    "JSON": lambda: DOUBLE.to_json(orient="records", indent=2, date_format="iso"),
}


@pytest.mark.parametrize("twin", TWINS.values(), ids=TWINS)
def test_twins_of_a_csv_file(read, twin):
    table, csv = read(twin(), **OVERRIDES), read(FRAME.to_csv(index=False), **OVERRIDES)
    table.assert_same_as(csv)
    assert table.features["share"].to_numpy().tobytes() == np.abs(FRAME["share"].values).tobytes()
    assert table.features["ward"].cat.categories.tolist() == ["1", "2"]


SETTLED = {
    "Parquet": FileOptions(decimal="."),
    "Feather": FileOptions(decimal="."),
    "Excel": FileOptions(sheet="fruit", decimal=".", header=True, skip_rows=2),
    "JSON Lines": FileOptions(encoding="UTF-8", decimal="."),
    "JSON": FileOptions(encoding="UTF-8", decimal="."),
}


@pytest.mark.parametrize(("name", "options"), SETTLED.items(), ids=SETTLED)
def test_the_settled_options_read_a_twin_again(read, name, options):
    first = read(TWINS[name]())
    assert first.cells.options == options
    read(TWINS[name](), **dict(options)).assert_same_as(first)


def test_a_settled_sheet_is_not_guessed_again(read):
    book = workbook(**{"2": pd.DataFrame({"about": ["fruit"], "by": ["us"]}), "1": DOUBLE})
    first = read(book)
    again = read(book, **dict(first.cells.options))
    again.assert_same_as(first)
    assert "--sheet" in first.notices and "--sheet" not in again.notices


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9))
def test_floats_survive_either_decimal_mark(read, values):
    for mark in ".,":
        rows = "".join(f"{value!r};a\n".replace(".", mark) for value in values)
        assert read("x;label\n" + rows, decimal=mark).features["x"].tolist() == values


def test_the_sheet_with_the_target_is_chosen(read):
    table = read(workbook(notes=pd.DataFrame({"about": ["fruit"], "by": ["us"]}), fruit=DOUBLE))
    assert table.cells.format == "Spreadsheet, sheet 'fruit', header in row 3"


def test_two_likely_sheets_need_the_flag(read):
    book = workbook(train=DOUBLE, test=DOUBLE[:2])
    with pytest.raises(InputError, match="--sheet with one of 'train', 'test'"):
        read(book)
    with pytest.raises(InputError, match="Did you mean 'train'"):
        read(book, sheet="trian")
    assert read(book, sheet="TEST").labels == read(book, sheet="2").labels == ["1", "0"]


def test_typed_numbers_are_safe_from_a_decimal_comma_in_text(read):
    sheet = pd.DataFrame({"x": [1.125, "2,5"], "label": ["a", "b"]})
    assert read(workbook(fruit=sheet)).features["x"].tolist() == [1.125, 2.5]


def test_nested_and_absent_json_values(read):
    table = read('{"size": {"cm": 2}, "label": "a"}\n\n{"tags": [7], "label": null}\n')
    assert table.schema.features == ["size.cm", "tags.0"]
    assert table.labels == ["a", None]


ARFF = """% Two kinds of row.
@RELATION fruit
@attribute 'net weight' real
@attribute town {'Le Mans, Sarthe', Bern}
@attribute taste {sour, sweet}
@data
1.5, 'Le Mans, Sarthe', sweet
?,\tBern,sour
{2 sweet}
{0 4, 1 'Le Mans, Sarthe'}
"""


def test_arff(read):
    town = '"Le Mans, Sarthe"'
    csv = f"net weight,town,taste\n1.5,{town},sweet\n,Bern,sour\n0,{town},sweet\n4,{town},sour\n"
    read(ARFF).assert_same_as(read(csv, target="taste"))


def test_arff_comments_after_a_row(read):
    read(ARFF.replace("Bern,sour", "Bern,sour % it's unripe")).assert_same_as(read(ARFF))
    assert "Le % Mans, Sarthe" in read(ARFF.replace("Le ", "Le % ")).features["town"].tolist()


def test_libsvm(read):
    table = read("# header\n+1 1:0.5 3:2e1 \n-1 qid:4 2:-1 # remark\n+1\n")
    assert table.features.to_numpy().tolist() == [[0.5, 0, 20], [0, -1, 0], [0, 0, 0]]
    assert table.labels == ["+1", "-1", "+1"]
    assert read("2:7\n", like=table).features.to_numpy().tolist() == [[0, 7, 0]]


REFUSALS = {
    "Parquet file is cut short": lambda: FRAME.to_parquet()[:-20],
    "cut short, damaged": lambda: workbook(fruit=DOUBLE)[:-200],
    "Line 2 is not valid JSON": lambda: '{"x": 1, "label": "a"}\n{"x": 2, "lab',
    "not an object for each row": lambda: FRAME[["share", "label"]].to_json(),
    "Line 11 has 2 values": lambda: ARFF + "1,Bern\n",
    "Check its indices": lambda: ARFF + "{3 sour}\n",
    "is not like": lambda: ARFF + "{0 4, 2 sour\n",
    "Line 3 is not a LIBSVM row": lambda: "1 1:2\n0 2:1\n1 2:\n",
    "Line 1 is not a LIBSVM row": lambda: "1 1:1.2.3\n0 2:1\n1 2:4\n",
    "900,000,000 columns": lambda: "1 1:2\n0 900000000:1\n",
}


@pytest.mark.parametrize(("message", "content"), REFUSALS.items(), ids=REFUSALS)
def test_refusals(read, message, content):
    with pytest.raises(InputError, match=message):
        read(content())


def test_samples():
    cells = read_cells("sklearn:iris", FileOptions())
    assert cells.frame.shape == (150, 5)
    assert cells.frame[cells.default_target][0] == "setosa"
    with pytest.raises(InputError, match="Did you mean 'wine'"):
        read_cells("sklearn:whine", FileOptions())
