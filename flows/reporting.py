"""Report what a job decided: to the plan's `notify`, and to the firing that ran it.

Prefect is imported only for a block, so that word can be sent when its server is what failed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpx

from ..configs.errors import GibbscertError, InputError
from ..configs.notify import is_block
from ..configs.settings import JobSettings
from ..configs.source import source_name
from ..tasks.unattended.decision import Decision, failure
from ..tasks.unattended.outbox import Message, apprise_sender, deliver, require_usable

NOT_SENT = "Word was not sent"
_heard: ContextVar[list[Decision] | None] = ContextVar("heard", default=None)


@contextmanager
def reported(
    plan: JobSettings, complain: Callable[[str], None], *, has_prefect: bool = True
) -> Iterator[list[Decision]]:
    """Yield a list for the job's decisions, and report them afterwards. An error is one too.

    Word that cannot be sent fails no job: `complain` is told of it.
    """
    decisions: list[Decision] = []
    try:
        require_usable(plan.notify)
        yield decisions
    except Exception as error:
        decisions.append(failure(error))
        raise
    finally:
        if (heard := _heard.get()) is not None:
            heard += decisions
        for destination in plan.notify:
            if problem := _send_word(plan, destination, decisions, has_prefect=has_prefect):
                complain(problem)


@contextmanager
def hearing() -> Iterator[list[Decision]]:
    """Yield a list that gets the decisions of the jobs in this block."""
    heard: list[Decision] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


@contextmanager
def reporting_lost_servers(plan: JobSettings, complain: Callable[[str], None]) -> Iterator[None]:
    """Report a failure in this block that no job has reported, as when a server does not answer."""
    require_usable(plan.notify)
    with hearing() as heard:
        try:
            yield
        except GibbscertError:
            if heard:
                raise
            with reported(plan, complain, has_prefect=False):
                raise


def block_sender(name: str) -> Callable[[Message], bool]:
    """Return a function that sends by a Prefect block. Raises InputError if there is none such."""
    from prefect.blocks.abstract import NotificationBlock, NotificationError
    from prefect.blocks.core import Block

    try:
        block: Any = Block.load(name)
    except (ValueError, KeyError):
        block = None
    if not isinstance(block, NotificationBlock):
        raise InputError(
            f"Prefect's server has no notification block {name}. Save one there, and name it in "
            "notify by its type and its name, as in slack-webhook/alerts."
        )

    def send(message: Message) -> bool:
        with suppress(NotificationError, httpx.HTTPError), block.raise_on_failure():
            _ = block.notify(message.body, subject=message.title)  # outside a loop, it waits
            return True
        return False

    return send


def _send_word(
    plan: JobSettings, destination: str, decisions: Sequence[Decision], *, has_prefect: bool
) -> str | None:
    """Send the news among the decisions, and return a sentence if some could not be sent."""
    subject = source_name(plan.model_name or plan.data or plan.experiment)
    news = [(own.key, Message.of(own, subject)) for own in decisions if own.is_news]

    def send(message: Message) -> bool:
        if not is_block(destination):
            return apprise_sender(destination)(message)
        return has_prefect and block_sender(destination)(message)

    try:
        if deliver(destination, news, send):
            return None
        cause = "It did not answer, or it refused the message."
    except GibbscertError as error:
        cause = str(error)
    except Exception as error:  # its words may quote the address
        cause = f"Sending ended in a {type(error).__name__}."
    return f"{NOT_SENT} to {destination}. {cause} The next job with it tries again."
