"""The flight software. It needs only numpy, cffi, onnxruntime and pyzmq."""

import os

# Turn off onnxruntime's usage reporting. It reads this variable when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
