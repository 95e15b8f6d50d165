"""Gleaner through ctypes, with exported calls alone.

The collector cannot see Python's variables, so stacks are precise and every reference lives in a
handle. Threads rest in the native state, where they hold up no collection while they wait for the
interpreter's lock.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from typing import Any

HEADER_BYTES = 8


class Cause(IntEnum):
    EXPLICIT = 0
    YOUNG = 3
    START_MARKING = 4


class Stat(IntEnum):
    COPIED_BYTES = 5


class GleanerError(Exception):
    """A failed call, with the text of gc_last_error."""


class LayoutDesc(ctypes.Structure):
    """The first fields of gc_layout_desc. The size that is passed with it makes the rest zero."""

    _fields_ = (
        ("name", c_char_p),
        ("size", c_size_t),
        ("refs", POINTER(c_size_t)),
        ("ref_count", c_size_t),
        ("element_size", c_size_t),
        ("element_refs", POINTER(c_size_t)),
        ("element_ref_count", c_size_t),
    )


Finalizer = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)

# Each call's result, then its parameters. Every c_int32 result is a status.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "gc_last_error": (c_char_p,),
    "gc_heap_create": (c_void_p, c_char_p),
    "gc_heap_destroy": (None, c_void_p),
    "gc_heap_stat": (c_uint64, c_void_p, c_uint32),
    "gc_layout_register_sized": (c_uint64, c_void_p, POINTER(LayoutDesc), c_size_t),
    "gc_thread_attach": (c_void_p, c_void_p),
    "gc_thread_detach": (None, c_void_p),
    "gc_native_enter": (c_int32, c_void_p),
    "gc_native_leave": (c_int32, c_void_p),
    "gc_collect": (c_uint32, c_uint32),
    "gc_handle_create": (c_void_p, c_void_p, c_uint64),
    "gc_handle_destroy": (c_int32, c_void_p, c_void_p),
    "gc_handle_alloc": (c_int32, c_void_p, c_void_p, c_uint64, c_size_t),
    "gc_handle_load": (c_int32, c_void_p, c_void_p, c_size_t, c_void_p),
    "gc_handle_store": (c_int32, c_void_p, c_void_p, c_size_t, c_void_p),
    "gc_jni_critical_enter": (c_void_p, c_void_p, c_void_p),
    "gc_jni_critical_exit": (None, c_void_p, c_void_p),
    "gc_array_length_call": (c_size_t, c_void_p),
    "gc_identity_hash": (c_uint64, c_void_p, c_void_p),
    "gc_weak_create": (c_void_p, c_void_p, c_uint64),
    "gc_weak_get": (c_uint64, c_void_p, c_void_p, c_void_p),
    "gc_finalizer_add": (c_int32, c_void_p, c_void_p, Finalizer, c_void_p),
    "gc_finalizers_run": (c_size_t, c_void_p, c_bool),
}

library = ctypes.CDLL("libgleaner.so.0")


def require(result: int | None) -> int:
    """Passes on a pointer or a layout, or raises if it is 0."""
    if not result:
        raise GleanerError(library.gc_last_error().decode())
    return result


def _check_status(status: int, _function: object, _arguments: object) -> int:
    require(status == 0)
    return status


def _declare_calls() -> None:
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
        if result is c_int32:
            function.errcheck = _check_status


_declare_calls()


class Heap:
    def __init__(self, options: str = "") -> None:
        self.pointer = require(library.gc_heap_create(f"stacks=precise,{options}".encode()))

    def destroy(self) -> None:
        library.gc_heap_destroy(self.pointer)

    def stat(self, stat: Stat) -> int:
        return int(library.gc_heap_stat(self.pointer, stat))

    def layout(self, name: str, size: int, refs: Sequence[int] = (), element_size: int = 0) -> int:
        offsets = (c_size_t * len(refs))(*refs)
        desc = LayoutDesc(name.encode(), size, offsets, len(refs), element_size)
        return require(library.gc_layout_register_sized(self.pointer, desc, ctypes.sizeof(desc)))


class Thread:
    """The calling thread's attachment. Its methods take and return handles."""

    def __init__(self, heap: Heap) -> None:
        self.pointer = require(library.gc_thread_attach(heap.pointer))
        library.gc_native_enter(self.pointer)

    def detach(self) -> None:
        library.gc_thread_detach(self.pointer)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Inside, `slot` may be used, and an address is good until the next safepoint."""
        library.gc_native_leave(self.pointer)
        try:
            yield
        finally:
            library.gc_native_enter(self.pointer)

    @contextmanager
    def critical(self, handle: int) -> Iterator[int]:
        """Holds an object in place and yields its address, to reach its plain data."""
        address = library.gc_jni_critical_enter(self.pointer, handle)
        try:
            yield address
        finally:
            library.gc_jni_critical_exit(self.pointer, address)

    def handle(self) -> int:
        return require(library.gc_handle_create(self.pointer, 0))

    def release(self, handle: int) -> None:
        library.gc_handle_destroy(self.pointer, handle)

    def allocate(self, to: int, layout: int, length: int = 0) -> int:
        library.gc_handle_alloc(self.pointer, to, layout, length)
        return to

    def load(self, source: int, offset: int, to: int) -> int:
        library.gc_handle_load(self.pointer, source, offset, to)
        return to

    def store(self, target: int, offset: int, value: int) -> None:
        library.gc_handle_store(self.pointer, target, offset, value)

    def collect(self, cause: Cause = Cause.EXPLICIT) -> None:
        with self.running():
            library.gc_collect(cause)


def slot(handle: int) -> c_uint64:
    """A handle's content, for a running thread."""
    return c_uint64.from_address(handle)
