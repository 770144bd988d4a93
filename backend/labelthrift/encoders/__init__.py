"""Pretrained encoders: choosing one, fetching it, and turning texts into vectors."""

import os

# ONNX Runtime and the hub's client would otherwise report their use to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
