"""A corpus as text: reading, downloading, cleaning and holding out. This needs no torch."""
