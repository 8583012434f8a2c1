"""PyTorch networks and their trainer. Needs the `train` extra, and is never imported when serving."""
