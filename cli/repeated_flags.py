"""A flag that takes one value and is given twice keeps the last, and says so."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from .output import complain


class NoticingRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(given).items():
            if times > 1 and not flag.multiple and not isinstance(values[flag.name], bool):
                complain(
                    f"Notice: {flag.opts[0]} was given {times} times. The last one counts.", ""
                )
        return super().parse_args(ctx, args)
