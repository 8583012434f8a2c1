"""The skeleton family's ONNX graphs, written without PyTorch."""
