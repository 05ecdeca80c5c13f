"""JAX: jitted functions that are given their old outputs to reuse."""

import functools
import os
import time
from collections.abc import Callable
from typing import Any

import common
import jax
import jax.numpy as jnp
from common import SMALL, Sampler, sampler

VERSION = jax.__version__
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the GPU is shared
jax.config.update("jax_enable_x64", True)
jax.devices("gpu")  # raises, where JAX would quietly use the CPU

total = jax.jit(lambda y: y.sum(dtype=jnp.float64))


def stepping(
    initial: Callable[[], Any],
    step: Callable[..., Any],
    operands: tuple[Any, ...],
    times: int,
    host_only: bool = False,
    result: Callable[[Any], Any] = total,
) -> Sampler:
    """Repeats state = step(state, *operands). The state's last array gives the result."""
    jitted = jax.jit(step, donate_argnums=0, keep_unused=True)
    state = None

    def reset() -> None:
        nonlocal state
        state = initial()

    def work() -> None:
        nonlocal state
        state = jitted(state, *operands)

    return sampler(
        reset=reset,
        work=work,
        times=times,
        sync=lambda: jax.block_until_ready(state),
        result=lambda: float(result(jax.tree.leaves(state)[-1])),
        host_only=host_only,
    )


def zeros(*shape: int) -> Callable[[], Any]:
    return lambda: jnp.zeros(shape, jnp.float32)


def launch(burst: int) -> Sampler:
    x = jnp.ones(SMALL, jnp.float32)
    return stepping(zeros(SMALL), lambda y, x: y + x, (x,), burst, host_only=True)


def cg(n: int) -> Sampler:
    def going(state: tuple[Any, ...]) -> Any:
        return (state[3] > 1e-16 * n * n) & (state[4] < 10 * n)

    def iterate(state: tuple[Any, ...]) -> tuple[Any, ...]:
        x, r, p, rr, iterations = state
        edged = jnp.pad(p, 1)
        q = 4 * p - edged[:-2, 1:-1] - edged[2:, 1:-1] - edged[1:-1, :-2] - edged[1:-1, 2:]
        alpha = rr / (p * q).sum()
        r = r - alpha * q
        next_rr = (r * r).sum()
        return x + alpha * p, r, r + next_rr / rr * p, next_rr, iterations + 1

    @jax.jit
    def solve(b: Any) -> tuple[Any, Any]:
        x, *_, iterations = jax.lax.while_loop(going, iterate, (0 * b, b, b, (b * b).sum(), 0))
        return x[n // 2, n // 2], iterations

    b = jnp.ones((n, n), jnp.float64).block_until_ready()

    def sample() -> tuple[float, float]:
        began = time.perf_counter()
        centre, iterations = jax.block_until_ready(solve(b))
        return (time.perf_counter() - began) / int(iterations), float(centre)

    return sample


@functools.partial(jax.jit, static_argnums=0)
def sawteeth(n: int) -> tuple[Any, Any]:
    i = jnp.arange(n, dtype=jnp.int32)
    return (i % 251).astype(jnp.float32) / 256, (i % 127).astype(jnp.float32) / 128


shared_sawteeth = functools.cache(sawteeth)


def map(n: int, passes: int) -> Sampler:
    return stepping(zeros(n), lambda _, x, y: 2 * x + y, shared_sawteeth(n), passes)


def sum(n: int, passes: int) -> Sampler:
    return stepping(zeros(), lambda _, x: x.sum(), shared_sawteeth(n)[:1], passes)


def dot(n: int, passes: int) -> Sampler:
    return stepping(zeros(), lambda _, x, y: (x * y).sum(), shared_sawteeth(n), passes)


def leapfrog(state: tuple[Any, Any]) -> tuple[Any, Any]:
    x, y = state
    for _ in range(8):
        y = y + 0.125 * x
        x = x - 0.125 * y
    return x, y


def fuse(n: int, replays: int) -> Sampler:
    return stepping(lambda: sawteeth(n), leapfrog, (), replays)


def of_matrix(
    function: Callable[..., Any], rows: int, columns: int, passes: int, *others: Any
) -> Sampler:
    operands = (shared_sawteeth(rows * columns)[0].reshape(rows, columns), *others)
    output = zeros(*jax.eval_shape(function, *operands).shape)
    return stepping(output, lambda _, *xs: function(*xs), operands, passes, result=common.probe)


def softmax(rows: int, columns: int, passes: int) -> Sampler:
    return of_matrix(jax.nn.softmax, rows, columns, passes)


def layer_norm(rows: int, columns: int, passes: int) -> Sampler:
    def function(x: Any, gain: Any, bias: Any) -> Any:
        centred = x - x.mean(1, keepdims=True)
        return centred * jax.lax.rsqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias

    return of_matrix(function, rows, columns, passes, *sawteeth(columns))


def column_sums(rows: int, columns: int, passes: int) -> Sampler:
    return of_matrix(lambda x: x.sum(0), rows, columns, passes)


def row_sums(rows: int, columns: int, passes: int) -> Sampler:
    return of_matrix(lambda x: x.sum(1), rows, columns, passes)


def transpose(rows: int, columns: int, passes: int) -> Sampler:
    return of_matrix(jnp.transpose, rows, columns, passes)


def stencil(rows: int, columns: int, passes: int) -> Sampler:
    return of_matrix(lambda x: common.laplacian(*common.five_slices(x)), rows, columns, passes)


def gather(rows: int, columns: int, passes: int) -> Sampler:
    indices = (jnp.arange(rows) * 10007 % rows).astype(jnp.int32)
    return of_matrix(lambda x, at: x[at], rows, columns, passes, indices)


def operator(burst: int) -> Sampler:
    x = jnp.ones(SMALL, jnp.float32)
    return common.adding(x, 2 * x, burst, jax.block_until_ready)
