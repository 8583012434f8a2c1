"""Models that users teach from a few clips of their own, without PyTorch."""
