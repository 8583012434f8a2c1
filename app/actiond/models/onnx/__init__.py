"""Writing ONNX graphs from NumPy weights, and running them."""
