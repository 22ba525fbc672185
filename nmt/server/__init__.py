"""Translation over HTTP, in LibreTranslate's protocol, with a page for people.

A request passes through `hosts` (who may ask), `app` and `api` (its route), `fields` (its body),
`batching` (the wait for a batch) and `directions` (the model). `uploads` opens documents, `files`
keeps their translations, and `listening` has the socket and the signals.
"""

import logging
import traceback

# While the server runs, only this logger is heard, and nothing that is sent to it quotes a request.
log = logging.getLogger("nmt.server")


class Refusal(Exception):
    """A request gets this message and status in place of an answer."""

    def __init__(self, message: str, status: int = 400, field: str = "") -> None:
        """`field` is one with which the same request could succeed."""
        super().__init__(message)
        self.status = status
        self.field = field


def failure(error: Exception) -> Refusal:
    """Log where our own work failed. The error's message is left out, since it may quote text."""
    place = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    log.error(f"a request failed with {type(error).__name__}, at:\n{place}")
    return Refusal("The server could not translate this. Its log shows where it failed.", 503)
