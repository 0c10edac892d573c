"""Tells whether this computer's clock is synchronised."""

import ctypes
import sys
from functools import cache

_TIME_ERROR = 5
_LARGER_THAN_TIMEX = 512


def is_synchronised() -> bool:
    """Return whether Linux says that NTP, PTP or GPS steers its clock. Other systems are not asked.

    A board with no network resumes from the last time that it saved, which is plausible and wrong.
    """
    if sys.platform != "linux":
        return False
    # With no mode set in the structure, adjtimex(2) only reads.
    return 0 <= _c_library().adjtimex(ctypes.create_string_buffer(_LARGER_THAN_TIMEX)) < _TIME_ERROR


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)
