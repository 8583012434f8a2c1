"""Frames to labels: encoders, scorers, windows and segments. Knows no HTTP and no Redis."""
