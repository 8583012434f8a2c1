"""What the families share to train: the request, the loop, splits and export."""
