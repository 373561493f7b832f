"""What the other packages share: fetching, converting and running models, and reading YAML."""

import os

# Or ONNX Runtime reports to Microsoft, under an id for this computer. It reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
