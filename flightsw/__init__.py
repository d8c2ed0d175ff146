"""What flies. It needs only numpy, cffi, onnxruntime and pyzmq."""

import os

# onnxruntime reads this when it is imported; without it, it reports its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
