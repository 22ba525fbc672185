"""Tools for the project's maintainers. Run one as `python -m scripts.NAME`."""
