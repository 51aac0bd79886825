"""Read further rows for a model, which may or may not be saved as its own table was."""

from ...configs.errors import InputError
from ...configs.settings import FileOptions
from ...configs.source import Query, Source
from ..data.cells import Cells
from ..data.readers.files import read_cells
from ..data.schema import Schema


def read_later_file(
    source: Source, schema: Schema, training: FileOptions, given: FileOptions | None = None
) -> Cells:
    """Read other rows for the same model: as `given` says, by guessing, or as its table was."""
    options = given.model_dump(include=set(FileOptions.model_fields)) if given else {}
    if any(value is not None for value in options.values()):
        return read_cells(source, FileOptions(**options), schema)
    try:
        return read_cells(source, FileOptions(decimal=training.decimal), schema)
    except InputError:
        if isinstance(source, Query):
            raise
        return read_cells(source, training, schema)
