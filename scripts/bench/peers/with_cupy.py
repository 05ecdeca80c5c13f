"""CuPy: raw kernels, graphs by stream capture, and its own map and reductions."""

import functools
from collections.abc import Callable
from typing import Any

import common
import cupy as cp
import numpy as np
from common import BLOCK, KERNELS, SMALL, Action, Sampler, allocating, sampler

VERSION = cp.__version__
ONE = np.float32(1)

stream = cp.cuda.Stream(non_blocking=True)
stream.use()
module = cp.RawModule(code=KERNELS)
saxpy = module.get_function("saxpy")


def accumulating(y: Any, work: Action, times: int, host_only: bool = False) -> Sampler:
    return sampler(
        reset=lambda: y.fill(0),
        work=work,
        times=times,
        sync=stream.synchronize,
        result=lambda: float(y.sum(dtype=np.float64)),
        host_only=host_only,
    )


def small_saxpy() -> tuple[Any, tuple[Any, ...]]:
    """The output, and the grid, block and arguments of a launch."""
    x, y = cp.ones(SMALL, np.float32), cp.zeros(SMALL, np.float32)
    return y, ((SMALL // BLOCK,), (BLOCK,), (np.int32(SMALL), ONE, x, y))


def capture(kernel: Any, launches: list[tuple[Any, ...]]) -> Any:
    stream.begin_capture()
    for grid, block, arguments in launches:
        kernel(grid, block, arguments)
    return stream.end_capture()


def replaying(y: Any, kernel: Any, launches: list[tuple[Any, ...]], replays: int) -> Sampler:
    held = capture(kernel, launches), launches  # a graph does not keep its arrays alive
    return accumulating(y, lambda: held[0].launch(stream), replays)


def launch(burst: int) -> Sampler:
    y, call = small_saxpy()
    return accumulating(y, functools.partial(saxpy, *call), burst, host_only=True)


def patch(length: int, burst: int) -> Sampler:
    """CuPy cannot change a node, so it captures again."""
    y, call = small_saxpy()
    grid, block, (n, _, x, _) = call
    turn = 0

    def work() -> None:
        nonlocal turn
        turn = turn % burst + 1
        first = (grid, block, (n, np.float32(turn), x, y))
        capture(saxpy, [first] + [call] * (length - 1)).launch(stream)

    return accumulating(y, work, burst, host_only=True)


def chain(length: int, replays: int) -> Sampler:
    y, call = small_saxpy()
    return replaying(y, saxpy, [call] * length, replays)


def branches(count: int, length: int, threads: int, steps: int, replays: int) -> Sampler:
    y = cp.zeros((count, threads), np.float32)
    launches = [
        ((threads // BLOCK,), (BLOCK,), (np.int32(steps), ONE, ONE, y[branch]))
        for branch in range(count)
        for _ in range(length)
    ]
    return replaying(y, module.get_function("spin"), launches, replays)


def build(length: int) -> Sampler:
    y, (grid, block, (n, a, x, _)) = small_saxpy()
    mirror = module.get_function("mirror")
    pair = [(grid, block, (n, a, y, x)), (grid, block, (n, a, x, y))]

    def sample() -> tuple[float, float]:
        graphs = []  # destroyed after the clock has stopped

        def work() -> None:
            graphs.append(capture(mirror, pair * (length // 2)))
            graphs[0].launch(stream)

        return accumulating(y, work, 1, host_only=True)()

    return sample


@functools.cache
def sawteeth(n: int) -> tuple[Any, Any]:
    i = cp.arange(n, dtype=np.int32)
    return (i % 251).astype(np.float32) / 256, (i % 127).astype(np.float32) / 128


def map(n: int, passes: int) -> Sampler:
    axpy = cp.ElementwiseKernel("float32 a, float32 x, float32 y", "float32 z", "z = a*x + y")
    x, y = sawteeth(n)
    z = cp.empty_like(x)
    return accumulating(z, lambda: axpy(np.float32(2), x, y, z), passes)


def sum(n: int, passes: int) -> Sampler:
    x, out = sawteeth(n)[0], cp.empty((), np.float32)
    return accumulating(out, lambda: x.sum(out=out), passes)


def dot(n: int, passes: int) -> Sampler:
    from cupy import cublas

    x, y = sawteeth(n)
    out = cp.empty((), np.float32)
    return accumulating(out, lambda: cublas.dot(x, y, out=out), passes)


def allocate(size: int, burst: int) -> Sampler:
    pool = cp.get_default_memory_pool()
    return allocating(functools.partial(cp.empty, size // 4, np.float32), burst, pool.used_bytes)


def first_result() -> float:
    x, y = cp.asarray([1, 2, 3, 4], np.float32), cp.zeros(4, np.float32)
    saxpy((1,), (BLOCK,), (np.int32(4), np.float32(2), x, y))
    return float(y.get()[3])


def of_matrix(function: Callable[[Any], Any], rows: int, columns: int, passes: int) -> Sampler:
    x = sawteeth(rows * columns)[0].reshape(rows, columns)
    return common.producing(lambda: function(x), passes, stream.synchronize)


def softmax(*sizes: int) -> Sampler:
    def function(x: Any) -> Any:
        powers = cp.exp(x - x.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    return of_matrix(function, *sizes)


def layer_norm(rows: int, columns: int, passes: int) -> Sampler:
    gain, bias = sawteeth(columns)

    @cp.fuse()
    def scale(x: Any, mean: Any, variance: Any, gain: Any, bias: Any) -> Any:
        return (x - mean) / cp.sqrt(variance + 1e-5) * gain + bias

    def function(x: Any) -> Any:
        return scale(x, x.mean(1, keepdims=True), x.var(1, keepdims=True), gain, bias)

    return of_matrix(function, rows, columns, passes)


def column_sums(*sizes: int) -> Sampler:
    return of_matrix(lambda x: x.sum(0), *sizes)


def row_sums(*sizes: int) -> Sampler:
    return of_matrix(lambda x: x.sum(1), *sizes)


def transpose(*sizes: int) -> Sampler:
    return of_matrix(lambda x: cp.ascontiguousarray(x.T), *sizes)


def stencil(*sizes: int) -> Sampler:
    fused = cp.fuse(common.laplacian)
    return of_matrix(lambda x: fused(*common.five_slices(x)), *sizes)


def gather(rows: int, columns: int, passes: int) -> Sampler:
    indices = (cp.arange(rows) * 10007 % rows).astype(np.int32)
    return of_matrix(lambda x: x.take(indices, 0), rows, columns, passes)


def operator(burst: int) -> Sampler:
    x = cp.ones(SMALL, np.float32)
    return common.adding(x, 2 * x, burst, lambda _: stream.synchronize())


def sort(n: int, passes: int, dtype: str) -> Sampler:
    """The input is that of cases/sorting.lua."""
    i = cp.arange(n, dtype=np.int64) * 40503 % n
    x = ((i ^ i >> 9) * 2654435761 % n - n // 2).astype(dtype)
    return common.producing(lambda: cp.sort(x), passes, stream.synchronize)


def cumsum(n: int, passes: int, dtype: str) -> Sampler:
    i = cp.arange(n, dtype=np.int32)
    x = (i % 251 - 125 + (i % 8 == 0)).astype(dtype)
    return common.producing(x.cumsum, passes, stream.synchronize)


def fft(rows: int, n: int, passes: int) -> Sampler:
    z = sawteeth(rows * n)[0].reshape(rows, n).astype(np.complex64)
    return common.producing(lambda: cp.fft.fft(z).view(np.float32), passes, stream.synchronize)


def sparse(rows: int, each: int, passes: int) -> Sampler:
    from cupyx.scipy.sparse import csr_matrix

    i = cp.arange(rows * each, dtype=np.int32)
    offsets = cp.arange(rows + 1, dtype=np.int32) * each
    columns = (i // each + i % each * 1021) % rows
    a = csr_matrix((sawteeth(rows * each)[0].copy(), columns, offsets), (rows, rows))
    x = sawteeth(rows)[0]
    return common.producing(lambda: a @ x, passes, stream.synchronize)


def audio(frames: int, chunks: int, times_peaks: int) -> Sampler:
    """The steps of examples/audio_features.lua, fused where cupy.fuse can."""
    rate, width, hop, bands = 16000, 512, 160, 40
    edges = 700 * ((1 + rate / 2 / 700) ** np.linspace(0, 1, bands + 2) - 1)
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.linspace(0, rate / 2, width // 2 + 1)[:, None]
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    filters = cp.asarray(triangles.clip(0), np.float32)
    hann = cp.asarray(np.hanning(width + 1)[:-1], np.float32)
    at = cp.arange(chunks * frames * hop + width, dtype=np.int32) % 1120
    sound = (at * at % 251).astype(np.float32) / 256 - 0.5
    windows = cp.lib.stride_tricks.as_strided(
        sound, (chunks, frames, width), (4 * frames * hop, 4 * hop, 4)
    )
    features: Any = None
    peaks: Any = None

    @cp.fuse()
    def power(re: Any, im: Any) -> Any:
        return re * re + im * im

    @cp.fuse()
    def log_levels(x: Any) -> Any:
        return cp.log(x + 1e-6)

    @cp.fuse()
    def scale(x: Any, mean: Any, variance: Any) -> Any:
        return (x - mean) / cp.sqrt(variance + 1e-5)

    def loudest() -> Any:
        return features.argsort(1)[:, :-4:-1]

    def work() -> None:
        nonlocal features, peaks
        for chunk in range(chunks):
            spectrum = cp.fft.rfft(windows[chunk] * hann)
            levels = log_levels(power(spectrum.real, spectrum.imag) @ filters)
            features = scale(levels, levels.mean(1, keepdims=True), levels.var(1, keepdims=True))
            if times_peaks:
                peaks = loudest()

    def result() -> float:
        return common.probe(features) + common.probe(peaks if times_peaks else loudest())

    sync = stream.synchronize
    whole = sampler(reset=sync, work=work, times=1, sync=sync, result=result)

    def sample() -> tuple[float, float]:
        seconds, answer = whole()
        return seconds / chunks, answer

    return sample
