"""Whether a web server is there. Prefect's and MLflow's both answer at /health."""

from contextlib import suppress

import httpx

PROBE_SECONDS = 4


def probe(address: str) -> None:
    """Raise httpx's error if nothing answers at an address that the user named."""
    # Any answer will do, so no trust is placed in it and nothing secret is sent.
    httpx.get(f"{address.rstrip('/')}/health", timeout=PROBE_SECONDS, verify=False)


def is_ready(address: str) -> bool:
    """For a server that we started, on loopback and so past any proxy."""
    with suppress(httpx.HTTPError):
        return httpx.get(f"{address}/health", timeout=2, trust_env=False).is_success
    return False
