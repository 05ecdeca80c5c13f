"""What the peers share. Their cases mirror those of cases/ours.lua."""

import time
from collections.abc import Callable
from pathlib import Path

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
