"""Connection checks and retries for downloads."""

import queue
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import suppress

import tenacity

from nmt.system.console import log
from nmt.system.errors import RunError, UserError

REACH_SECONDS = 15
RETRY_PAUSES = (1, 5, 30)
_PROBE_PAUSES = (1, 2)


def _head(url: str) -> None:
    with suppress(urllib.error.HTTPError):  # any status shows that the host is up
        urllib.request.urlopen(urllib.request.Request(url, method="HEAD")).close()


def check_reachable(
    url: str, remedy: str, head: Callable[[str], object] = _head, seconds: float | None = None
) -> None:
    """Fail within seconds if the host does not answer. A download client would take minutes.

    `head` should ask through the download's own client, which knows its proxies.
    """
    outcomes = queue.Queue[object]()
    seconds = seconds or REACH_SECONDS

    def probe_with_retries() -> None:
        try:
            _retrying((Exception,), _PROBE_PAUSES)(head, url)
            outcomes.put(None)
        except Exception as error:
            outcomes.put(getattr(error, "reason", error))

    # A thread sets the time limit, because a socket's timeout covers neither DNS nor the retries.
    threading.Thread(target=probe_with_retries, daemon=True).start()
    try:
        failure = outcomes.get(timeout=seconds)
    except queue.Empty:
        failure = f"no answer in {seconds} seconds"
    if failure is not None:
        raise UserError(f"cannot reach {url}: {failure}. {remedy}")


def with_retries(download: Callable[[], None], name: str) -> None:
    def warn(state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        pause = state.upcoming_sleep
        log.warning(f"{name} failed to download: {error}. Trying again in {pause:.0f} s.")

    try:
        _retrying((RunError,), RETRY_PAUSES).copy(before_sleep=warn)(download)
    except RunError as error:
        raise RunError(f"{name} failed to download: {error}. Run the command again.") from None


def _retrying(errors: tuple[type[Exception], ...], pauses: Sequence[int]) -> tenacity.Retrying:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(errors),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, pauses)),
        stop=tenacity.stop_after_attempt(len(pauses) + 1),
        reraise=True,
    )
