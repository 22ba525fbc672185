"""The failures that a command reports in a line or two, without a traceback."""


class UserError(Exception):
    """The input or the configuration is wrong. The message names the cause and the remedy."""


class UnclearTable(UserError):
    """The two languages cannot be found in a file. The remedy suits a corpus, not a glossary."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


class RunError(Exception):
    """The work cannot go on, although its input looked right."""


class PieceTooLarge(RunError):
    """The device ran out of memory before an update changed anything."""

    def __init__(self, smaller_tokens: int) -> None:
        super().__init__(smaller_tokens)
        self.smaller_tokens = smaller_tokens

    def __str__(self) -> str:
        return (
            "a training process ran out of memory. The same command resumes in smaller pieces. "
            f"If the machines share no folder, add train.piece_tokens={self.smaller_tokens}."
        )


class Stopped(BaseException):
    """A signal asked the program to stop. Like KeyboardInterrupt, it passes `except Exception`."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
