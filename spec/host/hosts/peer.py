"""peer.py LIBRARY numpy|cupy|torch: exchanges tensors with that package; silent if all is well."""

from __future__ import annotations

import ctypes
import gc
import sys
import weakref
from collections.abc import Callable
from ctypes import byref, c_char_p, c_void_p, py_object
from typing import Any

CPU, CUDA = 1, 2
DTYPES = "int8 int16 int32 int64 uint8 float16 float32 float64 complex64 complex128".split()
PLAIN, VERSIONED = b"dltensor", b"dltensor_versioned"
USED = {name: b"used_" + name for name in (PLAIN, VERSIONED)}  # a capsule borrows its name

c = ctypes.CDLL(sys.argv[1])
c.peer_open.restype = c.gg_lua_context.restype = c.gg_lua_tobuffer.restype = c_void_p
c.peer_run.restype = c.gg_last_error.restype = c_char_p
api = ctypes.pythonapi
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", api))
capsule_name = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", api))
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", api))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_SetName", api))

state = c_void_p(c.peer_open())
context = c_void_p(c.gg_lua_context(state))


def must(status: int) -> None:
    if status != 0:
        raise BufferError(c.gg_last_error().decode())


def lua(code: str) -> None:
    error = c.peer_run(state, code.encode())
    assert error is None, error.decode()


def knows_versions() -> bool:
    c.gg_buffer_to_dlpack_versioned(None, None, None)
    return b"need DLPack 1.0" not in c.gg_last_error()


def wrap_stream(native: int | None) -> c_void_p:
    stream = c_void_p()
    if native is not None:
        must(c.gg_stream_wrap(context, None, c_void_p(native), byref(stream)))
    return stream


class Exported:
    """A script's buffer, as Python's DLPack protocol wants it."""

    def __init__(self, expression: str, device: int) -> None:
        self.expression, self.device = expression, device

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device, 0

    def __dlpack__(self, stream: int | None = None, max_version: Any = None, **_: Any) -> Any:
        lua("return " + self.expression)
        buffer, tensor = c_void_p(c.gg_lua_tobuffer(state, -1)), c_void_p()
        consumer = wrap_stream(stream)
        versioned = max_version and max_version[0] >= 1 and knows_versions()
        export = c.gg_buffer_to_dlpack_versioned if versioned else c.gg_buffer_to_dlpack
        must(export(buffer, consumer, byref(tensor)))
        c.gg_stream_release(consumer)
        c.gg_buffer_release(buffer)
        return new_capsule(tensor, VERSIONED if versioned else PLAIN, None)


def take(name: str, array: Any, stream: int | None) -> None:
    """Makes the array a global of the scripts. `stream` is the one that its package is using."""
    try:
        newest = (1, 0) if knows_versions() else None
        capsule = array.__dlpack__(stream=stream, max_version=newest)
    except TypeError:
        capsule = array.__dlpack__(stream=stream)
    kind, buffer, producer = capsule_name(capsule), c_void_p(), wrap_stream(stream)
    take_over = c.gg_buffer_from_dlpack_versioned if kind == VERSIONED else c.gg_buffer_from_dlpack
    status = take_over(context, c_void_p(capsule_pointer(capsule, kind)), producer, byref(buffer))
    c.gg_stream_release(producer)
    must(status)
    rename_capsule(capsule, USED[kind])
    c.peer_set(state, name.encode(), buffer)
    c.gg_buffer_release(buffer)


def exchange(xp: Any, device: int, stream: int | None, slow_fill: Callable[..., None]) -> None:
    lua("launch = dofile 'spec/support/kernels.lua'.launch ours = gpu.zeros {3, 4}")
    theirs = xp.from_dlpack(Exported("gpu.zeros(8)", device)) + 0
    # More than once, since loading a kernel for its first launch waits for the device.
    for value in 5, 6, 7:
        lua(f"launch.slow_set(ours, {value})")
        view = xp.from_dlpack(Exported("ours:slice(2, 3)", device))
        assert view.tolist() == [[value] * 4] * 2, view
        slow_fill(theirs, value)
        take("theirs", theirs, stream)
        lua(f"launch.add(theirs, 1) assert(theirs[8] == {value + 1}) theirs:close()")
        assert theirs.tolist() == [value + 1] * 8, theirs

    for dtype in DTYPES:
        array = xp.from_dlpack(Exported(f"gpu.arange(6, '{dtype}'):reshape {{2, 3}}", device))
        assert str(array.dtype).endswith(dtype) and array.tolist() == [[0, 1, 2], [3, 4, 5]], array
        array = array + array
        take("row", array[1], stream)
        lua(f"assert(row:bytes() == gpu.buffer({{6, 8, 10}}, '{dtype}'):bytes())")
        lua(f"assert(row.dtype == '{dtype}') row:close()")

    turned = xp.from_dlpack(Exported("gpu.arange(6):reshape {2, 3}:transpose()", device))
    assert turned.tolist() == [[0, 3], [1, 4], [2, 5]], turned
    take("columns", (turned + 0)[::2].T, stream)
    lua("assert(columns:bytes() == gpu.buffer {0, 2, 3, 5}:bytes()) columns:close()")

    take("whole", theirs, stream)
    take("part", theirs[2:5], stream)
    lua(
        "local g = gpu.graph(function() launch.slow_set(whole, 1) launch.add(part, 1) end)"
        "assert(#g.nodes[2]:dependencies() == 1) g:replay() gpu.sync()"
    )
    assert theirs.tolist() == [1, 1, 2, 2, 2, 1, 1, 1], theirs

    c.peer_close(state)
    assert view.tolist() == [[7] * 4] * 2, view


def with_numpy() -> None:
    import numpy

    lua("gpu.use 'cpu'")
    array = numpy.zeros(4, "float32")
    alive = weakref.ref(array)
    take("array", array, None)
    del array
    gc.collect()
    assert alive() is not None
    lua("array:close()")
    assert alive() is None
    take("backwards", numpy.arange(6, dtype="int32")[::-2], None)
    lua("assert(table.concat(backwards:totable(), ' ') == '5 3 1')")
    assert numpy.from_dlpack(Exported("backwards:flip()", CPU)).tolist() == [1, 3, 5]
    assert numpy.from_dlpack(Exported("backwards", CPU)).tolist() == [5, 3, 1]
    exchange(numpy, CPU, None, lambda array, value: array.fill(value))


def with_cupy() -> None:
    import cupy

    source = 'extern "C" __global__ void spin() { auto t = clock64(); while (clock64()-t < 5e7); }'
    spin = cupy.RawKernel(source, "spin")

    def slow_fill(array: Any, value: int) -> None:
        spin((1,), (1,), ())
        array.fill(value)

    with cupy.cuda.Stream(non_blocking=True) as stream:
        exchange(cupy, CUDA, stream.ptr, slow_fill)


def with_torch() -> None:
    import torch

    def slow_fill(array: Any, value: int) -> None:
        torch.cuda._sleep(50_000_000)
        array.fill_(value)

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        exchange(torch, CUDA, stream.cuda_stream, slow_fill)


{"numpy": with_numpy, "cupy": with_cupy, "torch": with_torch}[sys.argv[2]]()
