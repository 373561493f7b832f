"""Whisper, on ONNX Runtime or on CUDA."""
