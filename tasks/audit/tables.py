"""Read a certificate's table again: from the source that an auditor gives, or wherever it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...configs.errors import InputError
from ...configs.reading import FileOptions
from ...configs.source import Source
from ..certificate.document import Certificate
from ..data.cells import Cells
from ..data.convert import clock_of
from ..data.readers.files import read_cells, read_later_file
from ..data.table import Table
from ..producers.labelled import table_of
from .with_data import check_rows


def read_table(certificate: Certificate, source: Source, given: FileOptions) -> tuple[Cells, Table]:
    """Read as `given`. Or else as the run read it, if that gives its rows, or as a new file."""
    data, plan = certificate.data, certificate.plan

    def arranged(cells: Cells) -> tuple[Cells, Table]:
        return cells, table_of(cells, data.columns, plan)

    if given != FileOptions():
        return arranged(read_cells(source, given, data.columns))
    with suppress(InputError):
        cells, table = arranged(read_cells(source, data.reading or plan, data.columns))
        if table.sha256 == data.sha256:
            return cells, table
    return arranged(read_later_file(source, data.columns, plan))


def find_table(
    certificate: Certificate, sources: Sequence[Source], given: FileOptions
) -> tuple[Cells, Table] | None:
    """Return the certified rows from the first source that has them, or None if none has.

    A source that has changed since is no sign of a forgery. One that has only grown in time is
    cut where the certificate's rows end.
    """
    data = certificate.data
    for source in sources:
        with suppress(InputError):
            cells, table = read_table(certificate, source, given)
            if table.sha256 == data.sha256:
                return cells, table
            if data.period:
                is_old = clock_of(cells, data.columns).times <= data.period.window_until
                cells = replace(cells, frame=cells.frame.loc[is_old].reset_index(drop=True))
                table = table_of(cells, data.columns, certificate.plan)
                if not any(finding.objects for finding in check_rows(certificate, table)):
                    return cells, table
    return None
