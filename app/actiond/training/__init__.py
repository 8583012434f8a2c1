"""`actiond train`: choose the architecture, and ask served models to teach it."""
