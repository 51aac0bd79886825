"""Unlabeled, fresh and prediction files are read by the training table's schema."""

import pytest

from gibbscert.configs.errors import InputError

BODY = "pear,1.5,07,Bern\nplum,2.5,x9,Chur\npear,4,07,Bern\n"


@pytest.fixture
def named(read):
    return read("label,net weight,bin,town\n" + BODY)


@pytest.fixture
def headerless(read):
    return read(BODY, target="1")


@pytest.mark.parametrize(
    "later",
    [
        "net weight,bin,town\n3,07,Sion\n",
        "Town;extra;BIN;Net_Weight\nSion;1;07;3,0",
        "Monday's fruit\nlabel,net weight,bin,town\n,3,07,Sion\n",
        "3,07,Sion\n",
        "plum,3,07,Sion\n",
        '{"town": "Sion", "bin": "07", "net weight": 3}',
    ],
)
def test_one_row(read, named, later):
    assert read(later, like=named).features.to_numpy().tolist() == [[3, "07", "Sion"]]


@pytest.mark.parametrize("later", ["3,07,Sion", "3,07,Sion,", "fig,3,07,Sion", ",3,07,Sion"])
def test_positions_with_or_without_the_target(read, headerless, later):
    assert read(later, like=headerless).features.to_numpy().tolist() == [[3, "07", "Sion"]]


def test_positions_that_do_not_fit(read, headerless):
    with pytest.raises(InputError, match=r"2 columns .* 3 features"):
        read("3,07\n", like=headerless)


def test_empty_rows_and_columns_keep_their_place(read, named):
    features = read("net weight,bin,town\n,,\n3,,\n,,\n", like=named).features
    assert features["net weight"].isna().tolist() == [True, False, True]
    assert features.dtypes.astype(str).tolist() == ["float64", "category", "category"]


def test_a_single_feature(read):
    trained = read("net weight,label\n1,a\n2,b\n")
    features = read("net weight\n1,5\n\n2,5\n\n", like=trained).features
    assert features["net weight"].fillna(0).tolist() == [1.5, 0, 2.5]


def test_a_header_of_numbers_is_not_a_row(read):
    trained = read("400,450,label\n0.5,0.25,a\n0.75,0.125,b\n")
    assert read("450,400\n1,2\n", like=trained).features.to_numpy().tolist() == [[2, 1]]


def test_a_missing_column_is_named_with_the_nearest(read, named):
    with pytest.raises(InputError, match=r"lacks 'net weight'.*'net wieght'"):
        _ = read("net wieght,bin,town\n3,07,Sion\n", like=named).features


def test_text_in_a_numeric_column(read, named):
    with pytest.raises(InputError, match="row 1 holds 'heavy'"):
        _ = read("net weight,bin,town\nheavy,07,Sion\n2,07,Bern\n", like=named).features


def test_labels_follow_the_training_classes(read):
    later = "x,label\n1,NA\n2,1\n3,7\n"
    assert read(later, like=read("x,label\n1,+1\n2,-1\n")).labels == [None, "+1", "7"]
    assert read(later, like=read("x,label\n1,NA\n2,01\n3,+1\n")).labels == ["NA", "1", "7"]


def test_a_stray_separator_does_not_shift_the_columns(read, named):
    with pytest.raises(InputError, match="Line 2 has 4 cells"):
        read("net weight,bin,town\n3,5,07,Sion\n", like=named)
