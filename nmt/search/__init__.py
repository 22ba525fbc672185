"""Finding the likeliest translation."""
