"""Log runs and models to MLflow, and find them again. No other package imports MLflow."""

from ...configs.environment import set_library_defaults

set_library_defaults()
