"""The steps from text to text. `pipeline.STEPS` lists them in order."""
