"""The command `export`, which gives a certificate to the tools of a CI system."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..configs.errors import InputError
from . import options
from .options import with_flags
from .output import complain, utf8_output


@with_flags({"experiment": options.OPERATION["experiment"]})
def export(
    name: Annotated[str, typer.Argument(metavar="MODEL", help=options.MODEL_HELP)],
    format_name: Annotated[
        Literal["markdown", "junit", "in-toto"],
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="markdown for a pull request or a model card, junit for a CI server's test "
            "report, or in-toto for a statement about the model's digests.",
        ),
    ] = "markdown",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write this file, and print nothing.")
    ] = None,
    sign: Annotated[
        Path | None,
        typer.Option(
            metavar="KEY", help="For in-toto: sign a DSSE envelope with this private key."
        ),
    ] = None,
    **flags: Any,
) -> None:
    """Audit a bundle, and print its certificate as Markdown, JUnit XML or an in-toto statement.

    The exit status is 0 whatever the verdict, so that a failed gate can be published too.
    """
    if sign and format_name != "in-toto":
        raise InputError(
            "Only an in-toto statement can be signed. Pass --format in-toto, or leave out --sign."
        )
    from ..tasks.bundle.signing import private_key
    from ..tasks.export.audited import Audited, require_sound
    from ..tasks.export.in_toto import as_in_toto
    from ..tasks.export.junit import as_junit
    from ..tasks.export.markdown import as_markdown
    from ..tasks.tracking.entry import known_refutation, opened_bundle

    key = private_key(sign) if sign else None
    writers = {
        "markdown": as_markdown,
        "junit": as_junit,
        "in-toto": lambda run: as_in_toto(run, key),
    }
    experiment = flags["experiment"] or "gibbscert"
    with opened_bundle(name, experiment) as bundle:
        if out:
            _require_harmless(out, bundle.path, sign)
        require_sound(bundle, name)
        run = Audited(bundle, known_refutation(name, bundle, experiment))
        text = writers[format_name](run)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8", newline="\n")
    else:
        utf8_output().write(text)
    if run.verdict != "passed":
        complain(f"Notice: The verdict of {name} is {run.verdict!r}, and the export says so.", "")


def _require_harmless(out: Path, bundle: Path, key: Path | None) -> None:
    """Raise InputError unless `out` can be a file, and is neither the key nor in the bundle."""
    place = out.resolve()
    if place.is_relative_to(bundle):
        raise InputError(
            f"{out} is inside the bundle, which would then fail its audit. Choose another --out."
        )
    if key and place == key.resolve():
        raise InputError(f"{out} is the private key, which would be lost. Choose another --out.")
    if place.is_dir():
        raise InputError(f"{out} is a folder. Give --out the name of a file.")
    if file := next((parent for parent in place.parents if parent.is_file()), None):
        raise InputError(f"Cannot write under {file}, which is a file. Choose another --out.")
