"""Typed settings. Nothing here imports torch, so a wrong setting is refused at once."""
