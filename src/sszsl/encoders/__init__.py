"""Pixels and text to vectors."""

import os

# Unless this is set when it loads, ONNX Runtime reports usage to Microsoft, from threads that hang a forked child.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
