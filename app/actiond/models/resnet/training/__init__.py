"""Training and importing the ResNet networks. Needs PyTorch."""
