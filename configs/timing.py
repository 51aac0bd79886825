"""When a schedule fires."""

from typing import Self
from zoneinfo import available_timezones

from pydantic import model_validator

from .errors import InputError, unknown
from .record import Record
from .spans import seconds_in


class Timing(Record, frozen=True):
    cron: str | None = None
    interval: str | None = None
    timezone: str = "UTC"

    @property
    def seconds(self) -> int:
        if seconds := seconds_in(self.interval) or seconds_in(f"{self.interval}s"):
            return seconds
        raise InputError(f"Write the interval like 90s, 15m, 6h or 7d, not {self.interval!r}.")

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise InputError('Give either --cron "0 6 * * MON" or --interval 7d.')
        if self.cron is not None and len(self.cron.split()) not in (1, 5, 6):
            raise InputError(
                f'A cron line has five fields, as in "0 6 * * MON", not {self.cron!r}.'
            )
        if self.cron is None:
            _ = self.seconds
        if self.timezone not in (zones := available_timezones()):
            raise unknown("time zone", self.timezone, sorted(zones))
        return self
