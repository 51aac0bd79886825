"""Exports say what the certificate says, as read by programs that others wrote."""

import csv
import hashlib
import io
import json
import re
import shlex
import shutil
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import numpy as np
import pytest
from google.protobuf.json_format import Parse
from hypothesis import example, given, settings
from hypothesis import strategies as st
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey
from support import (
    ROOT,
    answers_table,
    editing,
    redo_hashes,
    saved,
    signal_table,
    timed_table,
    weekly_table,
)

from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.bundle.signing import public_key
from gibbscert.tasks.certificate import wording
from gibbscert.tasks.certificate.assumption_words import ASSUMPTIONS
from gibbscert.tasks.certificate.claim_words import claim_name
from gibbscert.tasks.export import markdown
from gibbscert.tasks.export.audited import Audited, require_sound
from gibbscert.tasks.export.escaping import printable
from gibbscert.tasks.export.in_toto import as_in_toto
from gibbscert.tasks.export.junit import as_junit
from gibbscert.tasks.workspace import Workspace

FROZEN = ROOT / "tests" / "frozen"
BUNDLES = sorted(file.parent for file in FROZEN.rglob("manifest.json"))
PASSING = FROZEN / "format-2" / "bundles" / "single-threshold"
FORMATS = ("markdown", "junit", "in-toto")
AWKWARD = (
    "a|b \\| `c` <script>d</script> @ann #1 *e* [f](g) www.h.org :+1: $i$ &amp;\n# j\x01\ufffe"
)
OUR_TAGS = {"div", "h2", "h3", "p", "strong", "code", "ul", "li"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def shown(text):
    """The text of each block and cell, on which GitHub's parser and markdown-it must agree."""
    found = []
    for html in (
        cmarkgfm.github_flavored_markdown_to_html(text),
        MarkdownIt().enable(["table", "strikethrough"]).render(text),
    ):
        page = ElementTree.fromstring(f"<div>{html}</div>")
        assert {element.tag for element in page.iter()} <= OUR_TAGS
        blocks = (one for one in page.iter() if one.tag in ("h2", "p", "li", "th", "td"))
        found.append(["".join(block.itertext()) for block in blocks])
        # GitHub looks for mentions and references in all that is not code.
        assert not re.search("[@#]", re.sub("<code>.*?</code>", "", html))
    assert found[0] == found[1]
    return found[0]


def cases_in(text):
    report = JUnitXml.fromstring(text.encode())
    cases = [case for suite in report for case in suite]
    assert (report.tests, report.failures) == (len(cases), len(failures(cases)))
    return cases


def failures(cases):
    return [case.name for case in cases if not case.is_passed]


def statement_in(text):
    Statement.copy_from_pb(Parse(text, statement_pb2.Statement())).validate()
    return json.loads(text)


def read_back(page, report, statement):
    return shown(page), cases_in(report), statement_in(statement)


def assert_all_say(exports, sentences):
    page, cases, statement = exports
    predicate = statement["predicate"]
    attested = [predicate["headline"], predicate["reason"], *predicate["warnings"]]
    attested += [*predicate["notes"].values(), *predicate["assumptions"].values()]
    for text in (" ".join(page), cases[0].system_out, printable(" ".join(attested))):
        assert not [one for one in filter(None, sentences) if printable(one) not in text]


@pytest.fixture
def export(cli):
    def run(bundle):
        ended = [cli("export", bundle, "--format", name) for name in FORMATS]
        assert [one.status for one in ended] == [0, 0, 0], ended[0].err
        return read_back(*(one.out for one in ended))

    return run


@pytest.mark.parametrize("path", BUNDLES, ids=lambda path: str(path.relative_to(FROZEN)))
def test_every_released_bundle_exports_with_nothing_lost(path):
    require_sound(bundle := Bundle.open(path), path.name)
    run, certificate = Audited(bundle, None), bundle.certificate
    exports = read_back(markdown.as_markdown(run), as_junit(run), as_in_toto(run))
    sentences = [
        *wording.in_brief(certificate),
        *(ASSUMPTIONS[name] for name in (*certificate.assumptions, "row-by-row")),
        *bundle.format.caveats(certificate).values(),
        wording.rule_note(certificate),
        wording.period_note(certificate),
    ]
    assert_all_say(exports, sentences)
    _, cases, statement = exports
    assert len(cases) == 1 + len(certificate.required) + len(certificate.checks)
    assert bool(failures(cases)) == (certificate.verdict != "passed")
    files = [path / "manifest.json", *path.glob("model/*")]
    assert {one["name"]: one["digest"]["sha256"] for one in statement["subject"]} == {
        file.relative_to(path).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in files
    }


def test_the_statement_has_each_slices_threshold(export):
    path = FROZEN / "format-3" / "bundles" / "threshold-by"
    saved_rule = json.loads((path / "model" / "model.json").read_text())["rule"]
    rule = export(path)[2]["predicate"]["rule"]
    assert len(set(saved_rule["thresholds"].values())) > 1
    assert (rule["by"], rule["thresholds"]) == (saved_rule["by"], saved_rule["thresholds"])


def test_just_the_missed_requirements_fail(certify, export, here):
    flags = ("--require", "error<=0.3", "--require", "recall(Yes)>=0.99", "--out", "b")
    certify(saved(answers_table(), here / "t.csv"), "--predictions", "judge_*", *flags)
    page, cases, statement = export("b")
    assert page[0] == "Certificate: missed" and {"met", "missed", "judge_c"} <= set(page)
    assert failures(cases) == ["verdict", "recall of 'Yes'"]
    said = {case.name: case.system_out for case in cases}
    assert said["recall of 'Yes'"].startswith("Missed.") and said["error"].startswith("Certified:")
    assert [subject["name"] for subject in statement["subject"]] == ["manifest.json"]
    assert len(statement["predicate"]["leaderboard"]) == 3


def test_a_warning_fails_only_if_the_plan_fails_on_it(certify, export, here):
    rows = saved(answers_table().assign(answer="Yes"), here / "t.csv")
    certify(rows, "--predictions", "answer", "--out", "warned")
    certify(rows, "--predictions", "answer", "--fail-on", "beats-guessing", "--out", "failed")
    assert_all_say(warned := export("warned"), ["Warning (beats-guessing)"])
    assert not failures(warned[1]) and not warned[2]["predicate"]["has_gate"]
    assert failures(export("failed")[1]) == ["verdict", "beats-guessing"]


def test_an_objection_withholds_every_bound_unless_it_is_accepted(certify, export, here):
    rows = timed_table(3_000)
    is_bad = np.random.default_rng(0).random(300).repeat(10) < 0.2
    saved(rows.assign(answer=rows["label"].mask(is_bad, "sour")), here / "t.csv")
    flags = ("t.csv", "--predictions", "answer", "--time", "day", "--window", 0.5)
    certify(*flags, "--max-error", 0.9, "--out", "withheld")
    page, cases, statement = exports = export("withheld")
    assert_all_say(exports, ["the certificate is withheld", "Objection (error-runs)"])
    for text in (page, [case.system_out for case in cases], statement):
        assert not re.search(r"at (most|least) \d+\.\d|95% confidence|Passes|is below", str(text))
    assert {"verdict", "error", "error-runs"} <= set(failures(cases))
    assert {claim["bound"] for claim in statement["predicate"]["claims"]} == {None}

    certify(*flags, "--accept", "error-runs,backtest,order-drift", "--out", "accepted")
    assert_all_say(exports := export("accepted"), ["(error-runs), accepted by the author"])
    assert not failures(exports[1])


def test_a_refuted_certificate_says_so_and_fails(export):
    Workspace().record_refutation(Bundle.open(PASSING).sha256, "The error was 40%.")
    page, cases, statement = exports = export(PASSING)
    assert_all_say(exports, ["Later rows refuted its certificate. The error was 40%."])
    assert page[0] == "Certificate: refuted" and not {"met", "certified"} & set(page)
    assert failures(cases) == ["verdict", "recall of 'sweet'"]
    assert statement["predicate"]["verdict"] == "refuted" and "Passes" not in str(exports)
    assert {claim["bound"] for claim in statement["predicate"]["claims"]} == {None}


def test_the_next_periods_dates_outlast_a_missed_gate(certify, export, here):
    rows = weekly_table(30)
    saved(rows.assign(answer=np.where(rows["size"] > 0, "sweet", "sour")), here / "t.csv")
    flags = ("--time", "day", "--period", "7d", "--require", "error<=0.01", "--out", "b")
    certify("t.csv", "--predictions", "answer", *flags)
    assert_all_say(exports := export("b"), ["from 4 to 10 August 2025", "no more surprising"])
    assert exports[2]["predicate"]["next_period"] == {"start": "2025-08-04", "end": "2025-08-11"}


@pytest.mark.filterwarnings("ignore:Glyph")  # the report's font has no control characters
def test_a_users_text_stays_text(certify, export, here):
    rows = answers_table()[["label", "judge_a", "region"]].replace({"Yes": AWKWARD})
    rows = rows.replace({"north": AWKWARD}).rename(columns={"region": "<b>|\x02"})
    name = "`|<i> @ann #1\n\x1b.parquet"
    rows.to_parquet(here / name)
    flags = ("--predictions", "judge_a", "--by", "<b>|\x02", "--require", "recall>=0.5")
    ended = certify(name, *flags, "--out", "b")
    assert ended.status == 0, ended.err
    certificate = Bundle.open("b").certificate
    page, cases, statement = exports = export("b")
    assert_all_say(exports, [name, repr(AWKWARD)])
    assert {printable(claim_name(one, certificate.plan)) for one in certificate.claims} <= set(page)
    assert f"recall of {AWKWARD!r}" in [case.name for case in cases]
    assert AWKWARD in [claim["label"] for claim in statement["predicate"]["claims"]]


@settings(max_examples=200)
@example("`a` ``b`` \\\\| _c_ ~~d~~ ![e](f) http://g.org h@i.org \ud800\u202e")
@given(st.text("ab1 \\|`*_~<>[]()!&#@:;/.%$-\n\x00é"))
def test_any_text_survives_a_tables_cell(text):
    table = markdown._table(["x", "y"], [[text, "z"]], "<<")
    assert shown(table) == ["x", "y", printable(text).strip(), "z"]


def test_a_long_table_keeps_what_was_missed(certify, cli, here):
    saved(answers_table().assign(shop=lambda rows: rows["id"] % 150), here / "t.csv")
    certify("t.csv", "--predictions", "judge_a", "--require", "error by shop<=0.6", "--out", "b")
    missed = [claim for claim in Bundle.open("b").certificate.required if not claim.meets_limit]
    page = shown(cli("export", "b").out)
    assert page.count("missed") == len(missed) > 0 and "The bundle's report has 50 more." in page


def test_the_envelope_holds_the_statement_and_only_its_key_verifies_it(cli):
    cli("keygen", "ours"), cli("keygen", "theirs")
    ours, theirs = (SSlibKey.from_crypto(public_key(Path(f"{n}.pub"))) for n in ("ours", "theirs"))
    command = ("export", PASSING, "--format", "in-toto")
    assert cli(*command, "--sign", "ours", "--out", "new/signed.json").out == ""
    envelope = Envelope.from_dict(json.loads(Path("new/signed.json").read_text()))
    assert envelope.verify([ours], 1)
    assert envelope.payload_type == "application/vnd.in-toto+json"
    assert envelope.payload.decode() == cli(*command).out
    with pytest.raises(VerificationError):
        envelope.verify([theirs], 1)
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([ours], 1)


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_damaged_or_forged_bundle_is_refused(cli, here, format_name):
    shutil.copytree(PASSING, "b")
    with editing(here / "b" / "certificate.json") as certificate:
        certificate["claims"][-1]["bound"] += 0.01
    command = ("export", "b", "--format", format_name, "--out", "exported")
    damaged = cli(*command)
    redo_hashes(here / "b")
    forged = cli(*command)
    assert "certificate.json was changed" in damaged.err and "the evidence gives" in forged.err
    assert damaged.status == forged.status == 2 and not (here / "exported").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--format pdf", "markdown"),
        ("--sign key", "Pass --format in-toto"),
        ("--format in-toto --sign key.pub", "no readable Ed25519 private key"),
        ("--format in-toto --sign key --out key", "is the private key"),
        ("--out b/gate.md", "inside the bundle"),
        ("--out .", "is a folder"),
        ("--out key/gate.md", "which is a file"),
    ],
)
def test_mistaken_flags_are_refused(cli, flags, message):
    shutil.copytree(PASSING, "b")
    cli("keygen", "key")
    ended = cli("export", "b", *flags.split())
    assert (ended.status, ended.out) == (2, "") and message in ended.err


def test_the_version(cli):
    ended = cli("--version")
    assert (ended.status, ended.out) == (0, f"gibbscert {metadata.version('gibbscert')}\n")


@pytest.mark.parametrize(
    ("name", "printed"), [("Id", "Id"), ("prediction", "prediction_2"), ("=id", "'=id")]
)
def test_predict_prints_the_key_last_and_as_it_was_written(cli, here, name, printed):
    kept = ["007", "7", "7.0", "1e3", "-5", "TRUE", " a ", 'b,"c"', "d\ne", "f\r=1", "9" * 25]
    formulas = ["=1+1", "@ann", "-x", " =1"]
    rows = signal_table(15).assign(**{name: kept + formulas})
    rows.to_parquet(here / "new.parquet")
    ended = cli("predict", PASSING, "new.parquet", "--scores", "--key", name.lower())
    header, *lines = csv.reader(io.StringIO(ended.out, newline=""))
    assert header == ["prediction", "score_sour", "score_sweet", printed]
    assert [line[-1] for line in lines] == kept + [f"'{text}" for text in formulas]
    assert "Keys that a spreadsheet would run" in ended.err


def test_a_key_of_digits_keeps_its_zeros(cli, here):
    keys = ["007", "010", "123"]
    saved(signal_table(3).assign(id=keys), here / "new.csv")
    ended = cli("predict", PASSING, "new.csv", "--key", "id")
    assert [line.split(",")[1] for line in ended.out.splitlines()] == ["id", *keys]


def test_the_job_of_a_gate_in_ci(cli, capsys):
    page = (ROOT / "docs" / "ci.md").read_text()
    script, program, sample = (
        "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))
        for language in ("sh", "python", "markdown")
    )
    for command in script.replace("\\\n", "").splitlines():
        ended = cli(*shlex.split(command)[1:])
        assert ended.status == 0, ended.out + ended.err
    assert Path("gate.md").read_text().startswith(sample)
    assert not failures(cases_in(Path("gate.xml").read_text()))
    exec(program, {})
    assert capsys.readouterr().out in page
