"""One interface over OpenVINO, ONNX Runtime and torch."""
