"""The dialogue server: from what a person said to what the robot says and does."""

import model_kit  # noqa: F401  # before any module loads ONNX Runtime
