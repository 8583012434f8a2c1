"""Streams, cameras, and the events that they raise."""
