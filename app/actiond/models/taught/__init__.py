"""Heads that are fitted to a user's examples, on another model's encoder."""
