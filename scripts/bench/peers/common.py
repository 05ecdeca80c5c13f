"""What the peers share. Their cases mirror those of cases/ours.lua."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Sampler = Callable[[], tuple[float, float]]
Action = Callable[[], object]

KERNELS = (Path(__file__).parent.parent / "kernels.cu").read_text()
SMALL = 1024
BLOCK = 256


def sampler(
    *,
    reset: Action,
    work: Action,
    times: int,
    sync: Action,
    result: Callable[[], float],
    host_only: bool = False,
) -> Sampler:
    """Times `times` calls of `work` from an idle device, until they finish unless `host_only`."""

    def sample() -> tuple[float, float]:
        reset()
        sync()
        began = time.perf_counter()
        for _ in range(times):
            work()
        if not host_only:
            sync()
        seconds = time.perf_counter() - began
        sync()
        return seconds / times, result()

    return sample


def allocating(allocate: Action, burst: int, in_use: Callable[[], int]) -> Sampler:
    """The result is the bytes in use while one more allocation is held."""

    def sample() -> tuple[float, float]:
        before = in_use()
        began = time.perf_counter()
        for _ in range(burst):
            allocate()
        seconds = time.perf_counter() - began
        _held = allocate()
        return seconds / burst, in_use() - before

    return sample


def probe(array: Any) -> float:
    """As probe.lua does."""
    flat = array.reshape(-1)
    length = len(flat)
    return sum((k + 1) * float(flat[length - 1 - k * k * 7990271 % length]) for k in range(64))


def five_slices(x: Any) -> tuple[Any, ...]:
    return x[1:-1, 1:-1], x[:-2, 1:-1], x[2:, 1:-1], x[1:-1, :-2], x[1:-1, 2:]


def laplacian(centre: Any, north: Any, south: Any, west: Any, east: Any) -> Any:
    return 4 * centre - north - south - west - east


def adding(x: Any, y: Any, burst: int, sync: Callable[[Any], object]) -> Sampler:
    """Host time of an operator that makes a new array."""

    def sample() -> tuple[float, float]:
        z = x
        sync(z)
        began = time.perf_counter()
        for _ in range(burst):
            z = z + y
        return (time.perf_counter() - began) / burst, float(z.sum())

    return sample


def producing(work: Callable[[], Any], times: int, sync: Action) -> Sampler:
    """Times `work`, which gives an array to probe."""
    last = None

    def keep() -> None:
        nonlocal last
        last = None  # so that the new array can have its memory
        last = work()

    return sampler(reset=sync, work=keep, times=times, sync=sync, result=lambda: probe(last))
