"""Other programs that tests run, such as msgfmt."""

import os
import shutil

import pytest


def program(*names):
    """The path of the first that is installed. CI fails without one, so that no test is skipped."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{names[0]} is not installed. Add its package to .ci/run.")
    pytest.skip(f"{names[0]} is not installed")
