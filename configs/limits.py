"""Sizes past which a run is refused at once, each well above ordinary use."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 1_000
MAX_SPLITS = 100_000
MAX_TANDEM_MEMBERS = 1_000
MAX_SWEEP_POINTS = 500
