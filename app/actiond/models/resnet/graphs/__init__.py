"""ONNX graphs of the networks that are built on an ImageNet ResNet, written without PyTorch."""
