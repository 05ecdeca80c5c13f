"""PyTorch: its own operators, CUDA graphs of them, and torch.compile."""

import functools
import os
import time
from collections.abc import Callable

import common
import gpt2_torch
import torch
import weights_torch
from common import SMALL, Action, Sampler, allocating, sampler

VERSION = torch.__version__
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # no pool that starts during the turns
torch.cuda.init()
gpt2 = gpt2_torch.gpt2
weights_by_mmap = functools.partial(weights_torch.weights, "mmap")
weights_by_pread = functools.partial(weights_torch.weights, "pread")


def total(y: torch.Tensor) -> float:
    return float(y.sum(dtype=torch.float64))


def accumulating(y: torch.Tensor, work: Action, times: int, host_only: bool = False) -> Sampler:
    return sampler(
        reset=y.zero_,
        work=work,
        times=times,
        sync=torch.cuda.synchronize,
        result=lambda: total(y),
        host_only=host_only,
    )


def captured(work: Action) -> Action:
    work()  # loads its kernels, which a capture may not
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    held = graph, work  # a graph does not keep its tensors alive
    return lambda: held[0].replay()


def launch(burst: int) -> Sampler:
    x, y = torch.ones(SMALL, device="cuda"), torch.zeros(SMALL, device="cuda")
    return accumulating(y, functools.partial(y.add_, x), burst, host_only=True)


def chain(length: int, replays: int) -> Sampler:
    x, y = torch.ones(SMALL, device="cuda"), torch.zeros(SMALL, device="cuda")
    return accumulating(y, captured(lambda: [y.add_(x) for _ in range(length)]), replays)


def cg(n: int) -> Sampler:
    """One iteration is a graph, and the host tests the residual."""
    x, r, p = (torch.ones(n, n, dtype=torch.float64, device="cuda") for _ in range(3))
    rr = torch.ones((), dtype=torch.float64, device="cuda")

    def iterate() -> None:
        edged = torch.nn.functional.pad(p, (1, 1, 1, 1))
        q = 4 * p - edged[:-2, 1:-1] - edged[2:, 1:-1] - edged[1:-1, :-2] - edged[1:-1, 2:]
        alpha = rr / torch.dot(p.view(-1), q.reshape(-1))
        x.addcmul_(p, alpha)
        r.addcmul_(q, alpha, value=-1)
        next_rr = torch.dot(r.view(-1), r.view(-1))
        torch.addcmul(r, p, next_rr / rr, out=p)
        rr.copy_(next_rr)

    replay = captured(iterate)

    def sample() -> tuple[float, float]:
        for tensor, value in (x, 0), (r, 1), (p, 1), (rr, n * n):
            tensor.fill_(value)
        torch.cuda.synchronize()
        began, iterations = time.perf_counter(), 0
        while iterations < 10 * n and rr.item() > 1e-16 * n * n:
            replay()
            iterations += 1
        return (time.perf_counter() - began) / iterations, float(x[n // 2, n // 2])

    return sample


@functools.cache
def sawteeth(n: int) -> tuple[torch.Tensor, torch.Tensor]:
    i = torch.arange(n, dtype=torch.int32, device="cuda")
    return (i % 251).float() / 256, (i % 127).float() / 128


def map(n: int, passes: int) -> Sampler:
    x, y = sawteeth(n)
    z = torch.empty_like(x)
    return accumulating(z, lambda: torch.add(y, x, alpha=2, out=z), passes)


def sum(n: int, passes: int) -> Sampler:
    x, out = sawteeth(n)[0], torch.empty((), device="cuda")
    return accumulating(out, lambda: torch.sum(x, 0, out=out), passes)


def dot(n: int, passes: int) -> Sampler:
    x, y = sawteeth(n)
    out = torch.empty((), device="cuda")
    return accumulating(out, lambda: torch.dot(x, y, out=out), passes)


def leapfrog(x: torch.Tensor, y: torch.Tensor) -> None:
    for _ in range(8):
        y.add_(x, alpha=0.125)
        x.sub_(y, alpha=0.125)


def fuse(n: int, replays: int) -> Sampler:
    compiled = torch.compile(leapfrog, dynamic=False)
    x0, y0 = sawteeth(n)
    x, y = x0.clone(), y0.clone()
    return sampler(
        reset=lambda: (x.copy_(x0), y.copy_(y0)),
        work=lambda: compiled(x, y),
        times=replays,
        sync=torch.cuda.synchronize,
        result=lambda: total(y),
    )


def allocate(size: int, burst: int) -> Sampler:
    empty = functools.partial(torch.empty, size // 4, device=torch.device("cuda"))
    return allocating(empty, burst, torch.cuda.memory_allocated)


def compiled(
    function: Callable[[torch.Tensor], torch.Tensor], rows: int, columns: int, passes: int
) -> Sampler:
    """A CUDA graph of the compiled function, so that Python's time is not counted."""
    x = sawteeth(rows * columns)[0].view(rows, columns)
    fast, outputs = torch.compile(function, dynamic=False), []
    replay = captured(lambda: outputs.append(fast(x)))
    del outputs[0]
    return common.producing(lambda: (replay(), outputs[0])[1], passes, torch.cuda.synchronize)


def softmax(*sizes: int) -> Sampler:
    return compiled(lambda x: x.softmax(1), *sizes)


def layer_norm(rows: int, columns: int, passes: int) -> Sampler:
    gain, bias = sawteeth(columns)
    return compiled(lambda x: torch.layer_norm(x, [columns], gain, bias), rows, columns, passes)


def column_sums(*sizes: int) -> Sampler:
    return compiled(lambda x: x.sum(0), *sizes)


def row_sums(*sizes: int) -> Sampler:
    return compiled(lambda x: x.sum(1), *sizes)


def transpose(*sizes: int) -> Sampler:
    return compiled(lambda x: x.T.contiguous(), *sizes)


def stencil(*sizes: int) -> Sampler:
    return compiled(lambda x: common.laplacian(*common.five_slices(x)), *sizes)


def gather(rows: int, columns: int, passes: int) -> Sampler:
    indices = (torch.arange(rows, device="cuda") * 10007 % rows).int()
    return compiled(lambda x: x[indices], rows, columns, passes)


def operator(burst: int) -> Sampler:
    x = torch.ones(SMALL, device="cuda")
    return common.adding(x, 2 * x, burst, lambda _: torch.cuda.synchronize())
