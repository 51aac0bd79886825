"""Splits that someone else made, which are taken on trust."""

from .scheme import Scheme


class External(Scheme):
    name = "external"
    is_ours = False
