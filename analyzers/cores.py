"""How many processes can work at once."""

import os
import sys


def usable_cores() -> int:
    # In a container, `cpu_count` is the host's.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
