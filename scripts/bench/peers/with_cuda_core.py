"""cuda.core: launches, and graphs through its builder."""

import functools
from typing import Any

import numpy as np
from common import BLOCK, KERNELS, SMALL, Action, Sampler, sampler
from cuda import core
from cuda.bindings import driver

VERSION = core.__version__
ONE = np.float32(1)

device = core.Device()
device.set_current()
stream = device.create_stream()
options = core.ProgramOptions(arch=f"sm_{device.arch}")
module = core.Program(KERNELS, "c++", options).compile("cubin")
saxpy = module.get_kernel("saxpy")


def check(outcome: tuple[Any, ...]) -> None:
    if outcome[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(outcome[0].name)


def fill(buffer: Any, value: float) -> None:
    bits = int(np.float32(value).view(np.uint32))
    check(driver.cuMemsetD32Async(int(buffer.handle), bits, buffer.size // 4, stream.handle))


def full(count: int, value: float) -> Any:
    buffer = device.allocate(4 * count, stream=stream)
    fill(buffer, value)
    return buffer


def total(buffer: Any) -> float:
    values = np.empty(buffer.size // 4, np.float32)
    stream.sync()
    check(driver.cuMemcpyDtoH(values.ctypes.data, int(buffer.handle), buffer.size))
    return float(values.sum(dtype=np.float64))


def accumulating(y: Any, work: Action, times: int, host_only: bool = False) -> Sampler:
    return sampler(
        reset=lambda: fill(y, 0),
        work=work,
        times=times,
        sync=stream.sync,
        result=lambda: total(y),
        host_only=host_only,
    )


def small_saxpy() -> tuple[Any, tuple[Any, ...]]:
    """The output, and what core.launch takes after the stream."""
    config = core.LaunchConfig(grid=SMALL // BLOCK, block=BLOCK)
    y = full(SMALL, 0)
    return y, (config, saxpy, np.int32(SMALL), ONE, full(SMALL, 1), y)


def record(launches: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The graph, then what it needs alive."""
    builder = device.create_graph_builder().begin_building()
    for call in launches:
        core.launch(builder, *call)
    return builder.end_building().complete(), builder, launches


def replaying(y: Any, launches: list[tuple[Any, ...]], replays: int) -> Sampler:
    held = record(launches)
    return accumulating(y, lambda: held[0].launch(stream), replays)


def launch(burst: int) -> Sampler:
    y, call = small_saxpy()
    return accumulating(y, functools.partial(core.launch, stream, *call), burst, host_only=True)


def chain(length: int, replays: int) -> Sampler:
    y, call = small_saxpy()
    return replaying(y, [call] * length, replays)


def branches(count: int, length: int, threads: int, steps: int, replays: int) -> Sampler:
    y, spin = full(count * threads, 0), module.get_kernel("spin")
    config = core.LaunchConfig(grid=threads // BLOCK, block=BLOCK)
    launches = [
        (config, spin, np.int32(steps), ONE, ONE, np.uint64(int(y.handle) + 4 * threads * branch))
        for branch in range(count)
        for _ in range(length)
    ]
    return replaying(y, launches, replays)


def build(length: int) -> Sampler:
    y, (config, _, n, a, x, _) = small_saxpy()
    mirror = module.get_kernel("mirror")
    pair = [(config, mirror, n, a, y, x), (config, mirror, n, a, x, y)]

    def sample() -> tuple[float, float]:
        held: list[Any] = []

        def work() -> None:
            held.extend(record(pair * (length // 2)))
            held[0].launch(stream)

        return accumulating(y, work, 1, host_only=True)()

    return sample


def first_result() -> float:
    x, y = full(4, 1), full(4, 0)
    config = core.LaunchConfig(grid=1, block=BLOCK)
    core.launch(stream, config, saxpy, np.int32(4), np.float32(2), x, y)
    return total(y)
