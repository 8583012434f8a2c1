"""Model cards, and the ONNX graphs built from published weights."""
