"""The number of processor cores that this process may use."""

import os

CAN_PIN = hasattr(os, "sched_getaffinity")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if CAN_PIN else os.cpu_count() or 1
