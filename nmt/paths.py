"""Paths as users type them, and the folders that ship with nmt."""

import os
from pathlib import Path


def user_path(name: str) -> Path:
    """Expand a leading ~, which a shell leaves alone after `key=`, unless it names no user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def bundled(folder: str) -> Path:
    """Find `configs` or `data`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder
