"""Ids that sort by age, which keeps new rows together on disk and gives listings their order."""

import os
import random
import sys
import time

_last = 0
_random = random.Random()  # an id is no secret, and the system's source costs a call into the kernel
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_random.seed)


def new_id(prefix: str) -> str:
    global _last
    _last = max(_last + 1, time.time_ns() // 1000)
    return f"{prefix}_{_last:013x}{_random.getrandbits(32):08x}"
