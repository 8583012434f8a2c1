"""Training the GCN, and searching for its architecture. Needs PyTorch."""
