"""Send each piece of news once, and keep what could not be sent for the next job to try."""

import logging
import re
from collections.abc import Callable, Sequence

from ...configs.errors import InputError
from ...configs.notify import address_of, is_block
from ...configs.record import Record, digest
from ..workspace import Workspace
from .decision import Decision, Word

_LONGEST_BODY = 1_800  # characters; chat services refuse or cut longer ones
_SENT = ".sent"
_TONES = {"Promoted": "success", "Missed": "warning", "Withheld": "warning"}
_MOST_REFUSALS = 3  # in one job, since each may take seconds

# Its warnings quote addresses and servers' answers. Prefect's blocks send through it too.
logging.getLogger("apprise").propagate = False


class Message(Record, frozen=True):
    """Word of one decision."""

    word: Word
    title: str
    body: str

    @classmethod
    def of(cls, decision: Decision, subject: str) -> "Message":
        """Return the message whose title tells the kind of news, and what it is about."""
        title = " ".join(f"{decision.word}: {subject} (gibbscert)".split())
        body = "\n\n".join([f"{decision.word}: {decision.summary}", *decision.details])
        return cls(word=decision.word, title=_inert(title), body=_inert(body)[:_LONGEST_BODY])


def deliver(
    destination: str, news: Sequence[tuple[str, Message]], send: Callable[[Message], bool]
) -> bool:
    """Send the messages whose keys are new to the destination, after any that still wait.

    Returns whether none is left waiting.
    """
    workspace, name = Workspace(), digest(address_of(destination))[:32]
    folder = workspace.folder(f"outbox/{name}")
    with workspace.lock(f"outbox-{name}"):
        for key, message in news:
            file = folder / f"{digest(key)[:32]}.json"
            if not file.exists() and not file.with_suffix(_SENT).exists():
                (partial := folder / "partial").write_text(message.model_dump_json(), "utf-8")
                partial.replace(file)
        refusals = 0
        for file in sorted(folder.glob("*.json"), key=lambda file: file.stat().st_mtime_ns):
            if send(Message.model_validate_json(file.read_bytes())):
                file.rename(file.with_suffix(_SENT))
                continue
            file.touch()  # to the back, so that one which is always refused holds up no other
            if (refusals := refusals + 1) == _MOST_REFUSALS:
                break
    return not refusals


def apprise_sender(destination: str) -> Callable[[Message], bool]:
    """Return a function that sends a message. Raises InputError if Apprise refuses the address."""
    import apprise

    services = apprise.Apprise()
    if not services.add(address_of(destination)):
        raise InputError(
            f"Apprise cannot use the address {destination} in notify. Write it as Apprise's manual "
            "does, such as jsons://HOST/PATH for a webhook, or mailtos://USER:PASSWORD@DOMAIN."
        )

    def send(message: Message) -> bool:
        tone = apprise.NotifyType(_TONES.get(message.word, "failure"))
        plain = apprise.NotifyFormat.TEXT
        return bool(services.notify(message.body, message.title, tone, body_format=plain))

    return send


def require_usable(destinations: Sequence[str]) -> None:
    """Raise InputError for an address that could never be sent to."""
    for destination in destinations:
        if not is_block(destination):
            apprise_sender(destination)


def _inert(text: str) -> str:
    """Return the text with no mention, link or tag that a chat service would act on.

    >>> _inert("the class '<!channel>', or '[pay](here)'")
    "the class '‹!channel›', or '[pay] (here)'"
    """
    text = text.translate(str.maketrans("<>", "‹›")).replace("](", "] (")
    return re.sub(r"@(?=(everyone|here|channel|all|room)\b)", "@ ", text, flags=re.IGNORECASE)
