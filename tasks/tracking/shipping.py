"""A model and the code that it needs to predict, as a package of its own."""

import ast
import hashlib
import shutil
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path

from .pyfunc import DATA

_LOADER = "tasks.tracking.pyfunc"


def ship(model: Path, bundle_sha256: str, folder: Path) -> tuple[Path, str]:
    """Write the model, its loader and what that imports. Returns the package and the loader.

    The package is named after its content, so it shadows no installed gibbscert and no other model.
    """
    sources: dict[str, bytes] = {}
    wanted = {f"gibbscert.{_LOADER}"}
    while new := wanted - sources.keys():
        for module in new:
            spec = find_spec(module)
            assert spec is not None and spec.origin is not None
            sources[module] = Path(spec.origin).read_bytes()
            wanted.update(_imports(ast.parse(sources[module]), module.rpartition(".")[0]))
    content = hashlib.sha256(b"".join(sources[module] for module in sorted(sources)))
    content.update(bundle_sha256.encode())
    package = folder / f"gibbscert_model_{content.hexdigest()[:12]}"
    for module, source in sources.items():
        file = package.joinpath(*module.split(".")[1:]).with_suffix(".py")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source)
    for inner in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (inner / "__init__.py").touch()
    shutil.copytree(model, package / DATA / model.name)
    return package, f"{package.name}.{_LOADER}"


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """Our own modules that it imports at its top, which leaves out those needed only for types."""
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.level:
            yield resolve_name("." * node.level + (node.module or ""), package)
