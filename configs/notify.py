"""Where a plan sends word: an Apprise address, a variable that holds one, or a Prefect block.

An address is a secret. A plan keeps only a stand-in for it, and the whole of it waits here, in this
process alone, so nothing that stores, logs or prints a plan can give it away.
"""

import os
import re
import secrets
from typing import Annotated, Any

from pydantic import BeforeValidator

from .environment import never_show
from .errors import InputError
from .record import as_tuple

_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})")
_BLOCK = re.compile(r"[a-z][a-z0-9-]*/[a-z0-9-]+")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9]{0,19}://")
_STAND_IN = re.compile(r"\w+://hidden-[0-9a-f]{8}")
_addresses: dict[str, str] = {}


def is_block(destination: str) -> bool:
    """Return whether the destination names a Prefect block, as `slack-webhook/alerts` does."""
    return bool(_BLOCK.fullmatch(destination))


def address_of(destination: str) -> str:
    """Return the address with its secrets. Give it to the sender, and to nothing else."""
    if variable := _VARIABLE.fullmatch(destination):
        if not (address := os.environ.get(variable[1] or variable[2], "").strip()):
            raise InputError(f"notify names {destination}, which is not set. Export it.")
        never_show(address)
        return address
    if _STAND_IN.fullmatch(destination) and destination not in _addresses:
        raise InputError(
            "The address in notify is a secret, so it stayed in the process that made the plan. "
            "Send the path of the plan's YAML file instead of the plan, or name a variable."
        )
    return _addresses.get(destination, destination)


def concealed(written: Any) -> tuple[str, ...]:
    """Return the destinations, with a stand-in for each address. No complaint quotes one."""
    return tuple(dict.fromkeys(_concealed(str(own).strip()) for own in as_tuple(written or ())))


def _concealed(text: str) -> str:
    if any(form.fullmatch(text) for form in (_VARIABLE, _BLOCK, _STAND_IN)):
        return text
    if not (scheme := _SCHEME.match(text)):
        raise InputError(
            "notify takes an Apprise address such as slack://… or mailtos://…, a variable that "
            "holds one, as $ALERTS, or a Prefect block, as slack-webhook/NAME."
        )
    never_show(text)
    known = (stand_in for stand_in, address in _addresses.items() if address == text)
    stand_in = next(known, f"{scheme[0]}hidden-{secrets.token_hex(4)}")
    _addresses[stand_in] = text
    return stand_in


Destinations = Annotated[tuple[str, ...], BeforeValidator(concealed)]
