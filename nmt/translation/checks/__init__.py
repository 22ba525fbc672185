"""Checking each translation, and repairing what it has lost."""
