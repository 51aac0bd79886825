from dataclasses import dataclass

import pandas as pd
import pytest

from gibbscert.configs.reading import Reading
from gibbscert.tasks.data.cells import Cells, cells_from_frame
from gibbscert.tasks.data.convert import features_of, labels_of
from gibbscert.tasks.data.infer_schema import infer_schema
from gibbscert.tasks.data.readers.files import read_cells
from gibbscert.tasks.data.schema import Schema


@dataclass
class Read:
    """A table, taken through the whole reading layer."""

    cells: Cells
    schema: Schema
    notices: str

    @property
    def features(self):
        return features_of(self.cells, self.schema)

    @property
    def labels(self):
        return [None if pd.isna(label) else label for label in labels_of(self.cells, self.schema)]

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.schema.columns}

    def assert_same_as(self, other):
        assert self.schema == other.schema
        assert self.labels == other.labels
        pd.testing.assert_frame_equal(self.features, other.features, check_exact=True)


@pytest.fixture
def read(tmp_path):
    """Read text, bytes, a path or a frame. With `like`, read it as a later file for that table."""

    def read(content, *, like=None, keep_all=False, **settings):
        reading = Reading(**settings)
        if isinstance(content, str | bytes):
            path = tmp_path / "table"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        if isinstance(content, pd.DataFrame):
            cells = cells_from_frame(content)
        else:
            cells = read_cells(content, reading, like and like.schema)
        if like:
            return Read(cells, like.schema, "\n".join(cells.notices))
        schema, notices = infer_schema(cells, reading, keep_all=keep_all)
        return Read(cells, schema, "\n".join([*cells.notices, *notices]))

    return read
