"""Roles, kinds and labels."""

import numpy as np
import pandas as pd
import pytest

from gibbscert.configs.errors import InputError
from gibbscert.tasks.data.convert import groups_of

ROWS = np.arange(30)
MIXED = pd.DataFrame(
    {
        "n": ROWS + 1,
        "customer_id": ROWS**2 + 9000,
        "code": [f"K-{row:03}" for row in ROWS],
        "income": ROWS**2 + 9000,
        "depth": ROWS + 0.5,
        "shop_id": ROWS % 3,
        "rooms": ["1", "2", "3+"] * 10,
        "member": [True, False] * 15,
        "seen": [f"{row + 1:02}/01/2024" for row in ROWS],
        "remark": [f"the caller asked about order {row}" for row in ROWS],
        "spare": None,
        "label": ["a", "b"] * 15,
    }
)
KINDS = {
    **dict.fromkeys(["n", "customer_id", "code"], "identifier"),
    **dict.fromkeys(["income", "depth", "shop_id"], "numeric"),
    **dict.fromkeys(["rooms", "member"], "categorical"),
    **{"seen": "date", "remark": "free-text", "spare": "empty"},
}


def one_column(*cells, name="x"):
    return pd.DataFrame({name: list(cells), "label": "a"})


def test_kinds_do_not_depend_on_order_format_or_labels(read):
    table = read(MIXED)
    assert table.kinds == KINDS
    shuffled = MIXED.sample(frac=1, random_state=0).assign(label=ROWS)
    assert read(shuffled.to_csv(index=False)).kinds == KINDS


def test_each_column_left_out_has_a_notice_with_its_override(read):
    notices = read(MIXED).notices
    for override in ("--numeric n", "--categorical code", "--numeric seen", "--drop remark"):
        assert f"{override}." in notices


def test_a_column_with_no_name_is_overridden_by_its_position(read):
    text = MIXED[["depth", "label"]].to_csv()
    assert "pass --numeric 1 (its position)." in read(text).notices
    assert read(text, numeric="1").kinds[""] == "numeric"
    assert "pass --numeric ''." in read(text.replace("depth", "1"), header=True).notices


def test_overrides(read):
    table = read(MIXED, numeric=["N", "seen", "member"], categorical="Shop ID", drop="4")
    first = table.features.iloc[0]
    assert (first["n"], first["seen"], first["member"], first["shop_id"]) == (1, 19723, 1, "0")
    assert table.kinds["income"] == "dropped"


def test_keep_all_leaves_out_only_what_is_dropped(read):
    table = read(MIXED, keep_all=True, drop="depth")
    assert table.schema.named("categorical") == ["code", "rooms", "seen", "remark"]
    assert table.features.shape == (30, 10)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "lable"}, "Did you mean 'label'"),
        ({"drop": "incme"}, "Did you mean 'income'"),
        ({"group": "label"}, "both the --target and the --group"),
        ({"drop": "label"}, "is the target"),
        ({"numeric": "n", "drop": "n"}, "both numeric and dropped"),
    ],
)
def test_bad_roles(read, settings, message):
    with pytest.raises(InputError, match=message):
        read(MIXED, **settings)


def test_with_no_obvious_target_the_columns_are_listed(read):
    with pytest.raises(InputError, match="--target with one of 'x', 'y'"):
        read("x,y\n1,2\n")


def test_groups(read):
    table = read("Ward,x,label\n01,1,a\n1,2,b\n1.0,3,a\n,4,b\n", group="ward")
    assert groups_of(table.cells, table.schema).cat.codes.tolist() == [0, 1, 1, -1]
    assert table.schema.features == ["x"]


def test_a_frame_is_left_as_it_was(read):
    frame = pd.DataFrame([[1, 2, [3], "a"], [None] * 4], columns=[0, 0, "tags ", 9], index=[5, 5])
    before = frame.copy()
    table = read(frame, target="9")
    assert table.features.columns.tolist() == ["0", "0_2", "tags "]
    assert table.labels == ["a", None]
    pd.testing.assert_frame_equal(frame, before)


def test_a_frames_own_categories_stay_categories(read):
    assert read(one_column(1, 2, 1).astype({"x": "category"})).kinds == {"x": "categorical"}


@pytest.mark.parametrize(
    ("written", "value"),
    [("+3", 3), ("007", 7), ("−2.5", -2.5), ("1E3", 1000), ("7.3%", 0.073), ("１２", 12)],
)
def test_ways_to_write_a_number(read, written, value):
    assert read(one_column(written, " ")).features["x"][0] == value


def test_infinities_are_missing_with_a_notice(read):
    table = read(one_column("1", "-inf", "1e999"))
    assert table.features["x"].isna().tolist() == [False, True, True]
    assert "2 infinite values" in table.notices


@pytest.mark.parametrize("typo", ["about 3", "10²", "1,2,3"])
def test_a_typo_among_measurements_is_pointed_at(read, typo):
    table = read(one_column(*(ROWS / 4).astype(str), typo))
    with pytest.raises(InputError, match=f"row 31 holds '{typo}'.*--categorical x"):
        _ = table.features


def test_doubtful_categories_get_a_notice(read):
    assert "'YES', 'yes'" in read(one_column("yes", "no", "YES")).notices
    assert "units" in read(one_column(*(f"{row} kg" for row in ROWS))).notices


@pytest.mark.parametrize(
    "date", ["1970-01-31", "1970/01/31", "31.01.1970", "1/31/1970", "31 Jan 1970", "31-Jan-70"]
)
def test_dates_as_days(read, date):
    assert read(one_column(date)).kinds == {"x": "date"}
    assert read(one_column(date), numeric="x").features["x"][0] == 30


def test_ambiguous_dates_are_not_guessed(read):
    with pytest.raises(InputError, match="day or the month"):
        _ = read(one_column("01/02/2024", "03/04/2024"), numeric="x").features


def test_labels_are_as_written(read):
    written = ["None", "NA", "+1", "01", "1", "1.0", "true"]
    table = read("x,label\n" + "".join(f"5,{label}\n" for label in [*written, "", " ?"]))
    assert table.labels == [*written, None, None]
    assert table.schema.classes == tuple(sorted(written))
    assert "'NA' in 1 row, read as a class" in table.notices


def test_na_is_no_label_when_it_is_rare_and_marks_gaps_in_the_features(read):
    rare = "x,label\nNA,NA\n" + "1,a\n2,b\n" * 5
    table = read(rare)
    assert table.schema.classes == ("a", "b") and table.labels[0] is None
    assert "--categorical label" in table.notices
    assert read(rare, categorical="label").labels[0] == "NA"
    assert read(rare + "3,NA\n" * 5).labels[0] == "NA"


@pytest.mark.parametrize(
    ("name", "runs", "kind"),
    [
        ("", [range(90), range(30)], "identifier"),
        ("Unnamed: 0", [range(0, 90, 2), range(0, 90, 3)], "identifier"),
        ("index", [range(12), range(10), range(12)], "identifier"),
        ("id", [range(1, 41), range(1, 41)], "identifier"),
        ("n", [range(1, 91), range(1, 31), range(1, 11)], "identifier"),
        ("hour", [range(24), range(24), range(24), range(5)], "numeric"),
        ("day", [range(1, 366), range(1, 366)], "numeric"),
        ("index", [range(6), range(5)], "numeric"),
    ],
)
def test_a_row_number_that_starts_again_is_no_feature(read, name, runs, kind):
    shuffled = np.random.default_rng(0).permutation(np.concatenate(runs))
    assert read(one_column(*shuffled, name=name)).kinds == {name: kind}
