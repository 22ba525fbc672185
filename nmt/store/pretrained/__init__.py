"""Models in transformers' layout. `importing.py` converts one, and each family has a module."""
