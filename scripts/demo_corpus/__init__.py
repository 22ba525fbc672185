"""The seeded grammar that writes the synthetic German-English corpus in `data/demo`."""
