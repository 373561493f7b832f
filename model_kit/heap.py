"""Keeping glibc's heap from holding on to memory that was freed. Other systems are left alone."""

import ctypes
import platform

_M_ARENA_MAX = -8
_ARENAS = 2
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_heap_between_threads() -> None:
    """Or each thread that ever runs a model keeps a heap as large as its largest job."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, _ARENAS)


def give_back_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
