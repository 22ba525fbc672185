"""Giving up quickly on a host that is not there, and slowly on one that falters."""

import logging
import queue
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable

from nmt.errors import RunError, UserError

log = logging.getLogger(__name__)

REACH_SECONDS = 15
RETRY_PAUSES = (1, 5, 30)


def check_reachable(url: str, remedy: str) -> None:
    """Download clients retry for minutes before they admit that nobody answers."""
    outcomes: queue.Queue[object] = queue.Queue()

    def knock() -> None:
        for pause in (1, 2, 0):
            try:
                urllib.request.urlopen(urllib.request.Request(url, method="HEAD")).close()
                return outcomes.put(None)
            except (OSError, ValueError) as error:
                if isinstance(error, urllib.error.HTTPError) and error.code < 502:
                    return outcomes.put(None)
                failure = getattr(error, "reason", error)
            time.sleep(pause)
        return outcomes.put(failure)

    # A thread, since a socket's timeout bounds neither the name's look-up nor the sum of the tries.
    threading.Thread(target=knock, daemon=True).start()
    try:
        failure = outcomes.get(timeout=REACH_SECONDS)
    except queue.Empty:
        failure = f"no answer in {REACH_SECONDS} seconds"
    if failure is not None:
        raise UserError(f"cannot reach {url}: {failure}. {remedy}")


def with_retries(download: Callable[[], None], name: str) -> None:
    for pause in (*RETRY_PAUSES, None):
        try:
            return download()
        except RunError as error:
            if pause is None:
                raise RunError(
                    f"{name} failed to download: {error}. Run the command again."
                ) from None
            log.warning(f"{name} failed to download: {error}. Trying again in {pause} s.")
            time.sleep(pause)
    return None
