"""A model that only MLflow can load, with a copy of its folder, which is asked as a classifier."""

import io
import shutil
import sys
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import GibbscertError, InputError

NO_CLASS = "(no class)"
"""The class of an answer that is empty, or that the user maps to nothing. No row has it."""

Gives = Literal["labels", "chances"]

_IMPORTING = threading.RLock()


def labels_in(answers: Any) -> NDArray:
    """Return a column of a model's output as labels, with `NO_CLASS` for each gap."""
    labels = np.array(answers, dtype=object)
    labels[pd.isna(labels) | (labels.astype(str) == "")] = NO_CLASS
    return labels


def forget_modules(code: Path) -> dict[str, ModuleType]:
    """Unload the modules that have the names of those in this folder, and return them."""
    names = {
        entry.name.partition(".")[0]
        for entry in code.glob("*")
        if entry.is_dir() or entry.suffix in (".py", ".so", ".pyd")
    }
    found = [name for name in list(sys.modules) if name.partition(".")[0] in names]
    return {name: sys.modules.pop(name) for name in found}


@dataclass(frozen=True)
class PyfuncModel:
    """An MLflow pyfunc model, and the way in which its output is read as a class."""

    folder: bytes
    """Its files, as a zip archive."""
    load: Callable[[str], Any]
    """MLflow's loader. Only a pickle can name that, so no bundle runs it without consent."""
    libraries: tuple[str, ...] = ()
    """The distributions that it requires."""
    gives: Gives = "labels"
    column: str | None = None
    """Where its labels are, if its output has several columns."""
    classes: tuple[Any, ...] = ()
    """Those of its chances, in order, or else the labels that it has been seen to give."""

    @cached_property
    def loaded(self) -> Any:
        """MLflow's own `PyFuncModel`. Raises InputError if it cannot be loaded."""
        try:
            with self._own_code():
                return self.load(str(self._unpacked))
        except ModuleNotFoundError as error:
            raise InputError(f"The model needs {error.name!r}. Install it here too.") from None
        except Exception as error:  # it is the model's own code
            raise InputError(
                f"MLflow cannot load the model ({type(error).__name__}: {error}). Install the "
                "versions of Python and of the libraries that it was saved with."
            ) from None

    @property
    def inputs(self) -> list[Any]:
        """The columns or tensors that its signature lists. With no signature, there are none."""
        schema = self.loaded.metadata.get_input_schema()
        return list(schema.inputs) if schema else []

    @property
    def classes_(self) -> NDArray:
        """The classes, as the model spells them."""
        return np.array(self.classes, dtype=object)

    @property
    def predict_proba(self) -> Callable[[Any], NDArray[np.float64]]:
        """The function that gives each row's chances. A model that gives labels lacks it."""
        if self.gives != "chances":
            raise AttributeError("predict_proba")
        return self._chances

    def predict(self, rows: Any) -> NDArray:
        """Return each row's label, or its likeliest class."""
        if self.gives == "chances":
            return self.classes_[self._chances(rows).argmax(axis=1)]
        output = self.output(rows)
        return labels_in(output.iloc[:, 0] if self.column is None else output[self.column])

    def read_as(
        self, gives: Gives, classes: tuple[Any, ...], column: str | None = None
    ) -> "PyfuncModel":
        """Return the same model, with this reading of its output."""
        return replace(self, gives=gives, classes=classes, column=column)

    def output(self, rows: Any) -> pd.DataFrame:
        """Return all that it gives for these rows. Raises GibbscertError unless each gets one."""
        model, given = self.loaded, self._as_signed(rows)
        with self._own_code():
            output = model.predict(given)
        if isinstance(output, dict):
            output = pd.concat({key: pd.DataFrame(own) for key, own in output.items()}, axis=1)
            is_flat = output.columns.get_level_values(0).is_unique
            output = output.droplevel(1 if is_flat else 0, axis=1)
        frame = pd.DataFrame(np.atleast_1d(output) if np.ndim(output) == 0 else output)
        if len(frame) != len(rows):
            raise GibbscertError(f"it gave {len(frame):,} answers for {len(rows):,} rows")
        return frame

    def _chances(self, rows: Any) -> NDArray[np.float64]:
        output = self.output(rows)
        chances = (output[list(self.classes)] if output.shape[1] > 1 else output).to_numpy(float)
        if not ((chances >= 0) & (chances <= 1)).all():
            raise GibbscertError("it gave a chance that is not from 0 to 1")
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def _as_signed(self, rows: Any) -> Any:
        inputs = self.inputs
        if len(inputs) == 1 and hasattr(tensor := inputs[0], "shape"):
            array = np.asarray(rows).astype(tensor.type).reshape(len(rows), *tensor.shape[1:])
            return {tensor.name: array} if tensor.name else array
        if isinstance(rows, pd.DataFrame):
            return rows
        # Columns with no names came as one array, which lost their types.
        plain = {
            place: one.type for place, one in enumerate(inputs) if hasattr(one.type, "to_numpy")
        }
        types = {place: kind.to_numpy() for place, kind in plain.items()}
        numbers = {place: dtype for place, dtype in types.items() if dtype.kind in "iuf"}
        return pd.DataFrame(rows).infer_objects().astype(numbers)

    @cached_property
    def _unpacked(self) -> Path:
        """The folder lasts as long as the model, which may read its files at any time."""
        folder = Path(tempfile.mkdtemp(prefix="gibbscert-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with zipfile.ZipFile(io.BytesIO(self.folder)) as archive:
            archive.extractall(folder)
        return folder

    @cached_property
    def _modules(self) -> dict[str, ModuleType]:
        return {}

    @contextmanager
    def _own_code(self) -> Iterator[None]:
        """Let the names of the modules that were logged with it mean those, in this block only.

        Two versions of a model have modules of the same names, and the second would run the
        first's.
        """
        code = str(self._unpacked / "code")
        with _IMPORTING, redirect_stdout(sys.stderr):  # standard output is for results
            others = forget_modules(Path(code))
            sys.modules.update(self._modules)
            sys.path.insert(0, code)
            try:
                yield
            finally:
                sys.path[:] = [entry for entry in sys.path if entry != code]
                self._modules.update(forget_modules(Path(code)))
                sys.modules.update(others)
