"""The command line. Every command imports its heavy libraries late."""

from .app import main

__all__ = ["main"]
