"""Timings, soak runs, full accuracy runs, and the scripts that fit the numbers in `models/`."""
