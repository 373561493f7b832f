"""Fetching, converting and caching models, for both the ears and the agent."""

import os

# Or ONNX Runtime reports to Microsoft, under an id for this computer. It reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
