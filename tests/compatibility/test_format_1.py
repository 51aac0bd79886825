"""A signed bundle of format 1 opens, and the published schemas still describe it."""

import jsonschema
import pytest
from support import ROOT, read_json, signal_table

from gibbscert.estimator import load
from gibbscert.tasks.bundle import stored
from gibbscert.tasks.bundle.folder import Manifest

FROZEN = ROOT / "tests" / "frozen"


def test_the_frozen_bundle_of_format_1_opens_whole(audit):
    rows = FROZEN / "rows.csv"
    ended = audit(FROZEN / "format-1", "--key", FROZEN / "author.pub", "--data", rows, "--replay")
    assert ended.status == 0, ended.out
    table = signal_table(200, seed=3)
    assert (load(FROZEN / "format-1").predict(table) != table["label"]).mean() < 0.35


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("manifest", Manifest),
        ("certificate", stored.Certificate),
        ("evidence", stored.Evidence),
        ("sweep", stored.Sweep),
        ("model/model", stored.ModelCard),
    ],
)
def test_the_published_schemas_are_current_and_fit_both_formats(name, record):
    schema = read_json(ROOT / "docs" / "schemas" / f"{name.split('/')[0]}.schema.json")
    assert schema == record.model_json_schema()
    jsonschema.validate(read_json(FROZEN / "format-1" / f"{name}.json"), schema)
