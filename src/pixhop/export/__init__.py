"""A Model as C or ONNX."""
