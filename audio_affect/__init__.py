"""Sound in; turn ends, words and voice affect out."""

import model_kit  # noqa: F401  # before any module loads ONNX Runtime
