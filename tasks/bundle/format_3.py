"""Format 3, which runs write today."""

from .format_2 import Format2


class Format3(Format2):
    number = 3
