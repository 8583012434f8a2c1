"""Errors, settings, logs, metrics and small helpers that every layer shares."""
