"""However a CSV file was saved, it reads as its clean twin, or says what is wrong."""

import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

from gibbscert.configs.errors import InputError
from gibbscert.configs.reading import FileOptions

HEADER = "weight,seeds,town,label\n"
BODY = "1250.5,3,Zürich,pear\n0.1,14,Le Mans,plum\n-7.25,,Zürich,pear\n88.125,6,Le Mans,plum\n"
CLEAN = HEADER + BODY
LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


TWINS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250,5", "1.250,5"),
    "thousands spaces": EUROPEAN.replace("1250,5", "1\xa0250,5"),
    "thousands commas": CLEAN.replace("1250.5", '"$1,250.50"'),
    "declared separator": "sep=;\n" + EUROPEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "spaces before quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in LINES),
    "padding": CLEAN.replace(",", " , "),
    "title": "Orchard survey, autumn\n\n" + CLEAN,
    "padded title": "Orchard survey,,,\n,,,\n" + CLEAN,
    "groups above names": "size,size,place,\n" + CLEAN,
    "units": HEADER + "g,-,,\n" + BODY,
    "no units": HEADER + "-,-,,\n" + BODY,
    "empty rows": HEADER + ",,,\n  \n" + BODY + ",,,\n\n",
    "empty columns": "\n".join(f",{line}," for line in LINES),
    "separator after the header only": HEADER.replace("\n", ",\n") + BODY,
    "separator after the rows only": HEADER + BODY.replace("\n", ",\n"),
    "header again": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "total": CLEAN + "Total,23,,\n",
    "footnote": CLEAN + "\nSource: the grower\n",
    "comments": "# " + "\n".join([*LINES[:3], "# after lunch", *LINES[3:]]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "missing word": CLEAN.replace(",,", ",NA,"),
    "missing mark": CLEAN.replace(",,", ", ?,"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(fruit=CLEAN, README="About the fruit."),
}


def test_the_clean_file(read):
    table = read(CLEAN)
    assert table.features["weight"].tolist() == [1250.5, 0.1, -7.25, 88.125]
    assert table.features["seeds"].isna().tolist() == [False, False, True, False]
    assert table.features["town"].cat.categories.tolist() == ["Le Mans", "Zürich"]
    assert table.labels == ["pear", "plum", "pear", "plum"]
    assert table.notices == ""


@pytest.mark.parametrize("twin", TWINS.values(), ids=TWINS)
def test_twins_read_alike(read, twin):
    clean = read(CLEAN)
    read(twin).assert_same_as(clean)
    read(twin, target="4").assert_same_as(clean)


@pytest.mark.parametrize("twin", TWINS.values(), ids=TWINS)
def test_the_settled_options_read_a_twin_again(read, twin):
    first = read(twin)
    options = first.cells.options
    assert [name for name, value in options if value is None] == ["sheet"]
    again = read(twin, **dict(options))
    again.assert_same_as(first)
    assert (again.cells.options, again.cells.format) == (options, first.cells.format)


@pytest.mark.parametrize("header", [HEADER, ""])
def test_the_settled_options_are_the_guesses(read, header):
    text = "Orchard survey\n\n" + (header + BODY).replace(",", ";").replace(".", ",")
    first = read(text.encode("cp1252"), target="4")
    assert first.cells.options == FileOptions(
        separator=";", encoding="cp1252", decimal=",", header=bool(header), skip_rows=2
    )
    read(text.encode("cp1252"), target="4", **dict(first.cells.options)).assert_same_as(first)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["€5", "25°C", "µg", "it’s"])
def test_a_lone_symbol_is_not_taken_for_another_script(read, encoding, word):
    assert read(CLEAN.replace("Zürich", word).encode(encoding)).features["town"][0] == word


def test_a_quoted_name_can_hold_a_tab_or_a_line_break(read):
    for space in "\t\n":
        read(EUROPEAN.replace("seeds", f'"seeds{space}"')).assert_same_as(read(CLEAN))
        read(CLEAN.replace("seeds", f'"seeds{space}"')).assert_same_as(read(CLEAN))


def test_the_format_and_what_was_skipped_are_reported(read):
    table = read("Orchard survey\n\n" + EUROPEAN)
    assert table.cells.format == "CSV, semicolons, decimal comma, header on line 3, UTF-8"
    assert "'Orchard survey'" in table.notices


@pytest.mark.parametrize(
    ("encoding", "town"), [("cp1251", "Новосибирск"), ("cp932", "さいたま"), ("cp1252", "Genève")]
)
def test_a_guessed_encoding_is_shown(read, encoding, town):
    table = read(CLEAN.replace("Zürich", town).encode(encoding))
    assert table.features["town"][0] == town
    assert town in table.notices and "--encoding" in table.notices


def test_options_override_the_guesses(read):
    saved = ("a~b~c~d\n" + CLEAN.replace(",", "~").replace("Zürich", "Łódź")).encode("cp1250")
    table = read(saved, separator="~", encoding="cp1250", skip_rows=1)
    table.assert_same_as(read(CLEAN.replace("Zürich", "Łódź")))


def test_aligned_columns(read):
    table = read("  1.5   20\tyes\n 12.25   3\tno\n  0.5  100\tyes\n", target="3")
    assert table.features.to_numpy().tolist() == [[1.5, 20], [12.25, 3], [0.5, 100]]


def test_no_header(read):
    table = read("Orchard survey\n" + BODY, target="4")
    assert table.kinds == {"1": "numeric", "2": "numeric", "3": "categorical"}
    assert len(table.labels) == 4 and "--header" in table.notices


def test_a_table_of_words_has_a_header_unless_its_first_row_comes_again(read):
    body = "red,round,sweet\ngreen,long,sour\nred,long,sweet\n"
    assert read(body, target="3").schema.target == "3"
    assert read("colour,shape,taste\n" + body, target="3").schema.target == "taste"


def test_names_that_are_numbers(read):
    spectra = "400,450,kind\n0.5,0.25,a\n0.75,0.125,b\n"
    assert read(spectra, target="kind").schema.features == ["400", "450"]
    assert read(spectra, target="3", header=True).schema.features == ["400", "450"]


def test_a_typo_in_the_first_row_is_not_taken_for_units(read):
    assert len(read("x,label\noops,rare\n1,a\n2,b\n3,a\n").labels) == 4


def test_row_names_with_no_heading(read):
    table = read('"x" "label"\n"1" 0.5 "a b"\n"2" 0.25 "c"\n')
    assert table.kinds == {"": "identifier", "x": "numeric"}
    assert table.labels == ["a b", "c"]


def test_a_quoted_cell_can_span_lines(read):
    assert read('note,label\n"one,\ntwo",a\nthree,b\n').features["note"][0] == "one,\ntwo"


def test_short_rows_are_padded_and_reported(read):
    table = read("label,x,y\na,1,2\nb,3\na,5,6\n")
    assert table.features["y"].isna().tolist() == [False, True, False]
    assert "line 3" in table.notices


def test_an_ambiguous_comma_needs_the_flag(read):
    text = "x;label\n1,250;a\n3,500;b\n"
    with pytest.raises(InputError, match="--decimal"):
        read(text)
    assert read(text, decimal=",").features["x"].tolist() == [1.25, 3.5]
    assert read(text, decimal=".").features["x"].tolist() == [1250, 3500]
    assert read("x;y;label\n1,250;0,5;a\n3,500;2;b\n").features["x"].tolist() == [1.25, 3.5]


REFUSALS = {
    "is empty": b"",
    "no rows of data": HEADER,
    "only empty ones": ",,\n,,\n",
    "binary": bytes(range(256)) * 4,
    "not valid UTF-16": CLEAN.encode("utf-16")[:-1],
    "not valid UTF-8": CLEAN.encode("utf-8-sig") + b"\xe9",
    "if it is text": ("重" + CLEAN).encode("utf-16-le"),
    "cut short, damaged": gzip.compress(CLEAN.encode())[:-12],
    "last line, 5, has 2 of 4": CLEAN[:-14],
    "Line 3 has 5 cells": CLEAN.replace("Le Mans", "Le Mans, Sarthe", 1),
    "Line 3 opens a quote": CLEAN.replace("plum", '"plum'),
    "'a', 'b'": zipped(a=CLEAN, b=CLEAN),
    "web page": "<!DOCTYPE html>\n<html></html>",
}


@pytest.mark.parametrize(("message", "content"), REFUSALS.items(), ids=REFUSALS)
def test_refusals_name_the_file_and_the_cause(read, message, content):
    with pytest.raises(InputError, match=f"table: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "ascii"}, "not valid ascii"),
        ({"encoding": "klingon"}, "Unknown --encoding"),
        ({"separator": "::"}, "one character"),
        ({"skip_rows": 99}, "--skip-rows"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, **options)


def test_paths_that_are_not_files(read, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zstd", "zip"])
def test_the_unpacking_limit(read, monkeypatch, name):
    monkeypatch.setattr("gibbscert.tasks.data.readers.decoding.ALWAYS_UNPACKED_BYTES", 0)
    monkeypatch.setattr("gibbscert.tasks.data.readers.decoding.MAX_UNPACKING", 2)
    data, archive = (HEADER + BODY * 100).encode(), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("fruit", data)
    packed = {
        "gzip": gzip.compress(data),
        "bzip2": bz2.compress(data),
        "xz": lzma.compress(data),
        "zstd": pa.compress(data, "zstd", asbytes=True),
        "zip": archive.getvalue(),
    }
    with pytest.raises(InputError, match="unpack it first"):
        read(packed[name])


def test_the_row_limit(read, monkeypatch):
    monkeypatch.setattr("gibbscert.tasks.data.cells.MAX_ROWS", 3)
    with pytest.raises(InputError, match="4 rows, and the limit is 3"):
        read(CLEAN)
