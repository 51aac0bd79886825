"""Versions, aliases and refutations in a real store, under retries, races and deleted runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import later, saved

from gibbscert.configs import InputError
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.tracking.contests import AliasMoved, promote
from gibbscert.tasks.tracking.history import run_of
from gibbscert.tasks.tracking.registry import holder_of, mark_refuted
from gibbscert.tasks.tracking.run_fields import BUNDLE
from gibbscert.tasks.tracking.store import Store
from gibbscert.tasks.tracking.tracker import log_bundle
from gibbscert.tasks.workspace import Workspace

pytestmark = pytest.mark.slow
ALIAS, EXPERIMENT = "fruit@prod", "gibbscert"


@pytest.fixture
def store(here):
    return Store.open(Workspace())


@pytest.fixture
def new_bundle(certify, table):
    def make(name):
        certify(table, "--subject", "single", "--learner", "logistic", "--out", name)
        return Bundle.open(name)

    return make


def versions(store):
    return store.client.search_model_versions("name = 'fruit'")


def test_a_retry_finds_the_version_that_the_first_try_made(store, new_bundle):
    bundle = new_bundle("b")
    log_bundle(store, bundle, EXPERIMENT, ALIAS)
    store.client.delete_registered_model_alias("fruit", "prod")  # as if it had got no further
    said = [log_bundle(store, bundle, EXPERIMENT, ALIAS)[1] for _ in range(2)]
    assert said[0].startswith("Version 1 takes") and said[1].endswith("already.")
    assert len(versions(store)) == 1


@pytest.mark.parametrize("has_champion", [True, False])
def test_of_two_promotions_at_once_one_wins(store, new_bundle, has_champion):
    champion, challengers = None, [new_bundle(name) for name in "ab"]
    if has_champion:
        log_bundle(store, champion := new_bundle("champion"), EXPERIMENT, ALIAS)
    for one in challengers:
        log_bundle(store, one, EXPERIMENT, None)
    with ThreadPoolExecutor() as pool:
        tries = [
            pool.submit(promote, store, one, champion, ALIAS, EXPERIMENT) for one in challengers
        ]
    errors = [one.exception() for one in tries]
    assert sorted(isinstance(error, AliasMoved) for error in errors) == [False, True]
    assert holder_of(store, ALIAS).tags[BUNDLE] == challengers[errors.index(None)].sha256
    assert len(versions(store)) == 1 + has_champion


@pytest.mark.parametrize("is_deleted_first", [True, False])
def test_a_refutation_outlives_its_run(cli, store, new_bundle, here, is_deleted_first):
    bundle, rows = new_bundle("b"), saved(later(100, 1), here / "new.csv")
    run_id, _ = log_bundle(store, bundle, EXPERIMENT, ALIAS)
    if is_deleted_first:
        store.client.delete_run(run_id)
    mark_refuted(store, bundle.sha256, run_of(store, bundle, EXPERIMENT), "It errs too often.")
    if not is_deleted_first:
        store.client.delete_run(run_id)
    assert "It errs too often." in cli("predict", ALIAS, rows).err
    assert "have refuted the run" in cli("audit", ALIAS, "--untracked").out
    assert cli("monitor", ALIAS, "--data", rows, "--untracked").status == 4
    with pytest.raises(InputError, match="was refuted"):
        promote(store, bundle, None, "fruit@other", EXPERIMENT)


def test_every_address_that_mlflow_has_for_a_model_opens_it(cli, store, new_bundle, table):
    bundles = [new_bundle(name) for name in "ab"]
    runs = [log_bundle(store, bundle, EXPERIMENT, ALIAS)[0] for bundle in bundles]
    first = store.client.get_run(runs[0]).data.tags["gibbscert.model"]
    addresses = ("models:/fruit/latest", "fruit/latest", f"models:/{first}")
    audited = [cli("audit", name, "--untracked", "--json").json["audited"] for name in addresses]
    assert audited == [runs[1], runs[1], runs[0]]
    assert "no bundle's folder" in cli("predict", "nobody/latest", table).err
