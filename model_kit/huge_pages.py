"""Moving loaded weights into 2 MB pages, which a processor streams faster than 4 kB ones."""

import ctypes

import psutil

_MADV_COLLAPSE = 25
_WORTH_MOVING = 4 << 20  # bytes in use


def gather_into_huge_pages() -> None:
    """Only advice: a system that cannot follow it (Linux before 6.1) is left as it was."""
    if not psutil.LINUX:
        return
    advise = ctypes.CDLL(None).madvise
    advise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    for region in psutil.Process().memory_maps(grouped=False):
        # A thinly used region, such as a conversation's cache, would only swell.
        dense = region.anonymous >= max(_WORTH_MOVING, region.size // 4)
        if dense and region.path in ("[anon]", "[heap]"):
            start, end = (int(address, 16) for address in region.addr.split("-"))
            advise(start, end - start, _MADV_COLLAPSE)
