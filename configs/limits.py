"""Sizes past which a run is refused at once, each well above ordinary use."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 1_000
MAX_SPLITS = 100_000
MAX_TANDEM_MEMBERS = 1_000
MAX_ALL_SUBSETS_K = 101
MAX_SERIES_K = 15
MAX_LEARNERS = 10_000
MAX_SWEEP_POINTS = 500
MAX_ATTEMPTS = 10**12
MAX_WORKERS = 1_024
LEAST_SHARE = 1e-30
"""Of rows, members or risk. Below it, products of shares would underflow."""
MAX_PLAN_BYTES = 1_000_000
MAX_RECORD_BYTES = 256_000_000
"""Of a file in a bundle that is read whole as text."""
MAX_UNPACKING = 100
"""A compressed file may grow so many times, or to `ALWAYS_UNPACKED_BYTES` if that is more."""
ALWAYS_UNPACKED_BYTES = 256_000_000
MAX_SLICES = 1_000
"""Values of one column that claims are made by."""
MAX_CLAIMS = 20_000
