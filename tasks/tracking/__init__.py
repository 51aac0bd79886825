"""The only importer of MLflow."""

from ...configs.environment import set_library_defaults

set_library_defaults()
