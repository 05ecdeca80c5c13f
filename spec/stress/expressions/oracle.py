"""Checks the steps of random expressions against NumPy, and prints a verdict for each seed.

An expression on stdin is its seed on a line, its steps, and an empty line. A step is a line of
tab-separated fields (name, Python, dtype, shape, byte count) and then the bytes that gpugraph gave.
Those become the step's value once they pass, so each step is judged alone.

Dtypes are worked out here, since NumPy 1 and 2 treat Python's numbers differently.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

Data = Any  # an ndarray
Axes = tuple[int, ...] | None


@dataclass
class Array:
    """A bfloat16 is held as a float32."""

    data: Data
    dtype: str


@dataclass
class Expected:
    """With no `error` the bits must match. Where it is infinite or NaN, any value will do."""

    data: Data
    dtype: str
    error: Data = None


Operand = Array | int | float

# Dtypes

HALVES = ("float16", "bfloat16")


def held_as(dtype: str) -> Any:
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def kind(dtype: str) -> str:
    return str(held_as(dtype).kind)


def real_dtype(dtype: str) -> str:
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def inexact(dtype: str) -> str:
    return dtype if kind(dtype) in "fc" else "float64"


def working(dtype: str) -> str:
    return "float32" if dtype in HALVES else dtype


def epsilon(dtype: str) -> float:
    return 2.0**-7 if dtype == "bfloat16" else float(np.finfo(dtype).eps)


def promote(*operands: Operand) -> str:
    """As in NumPy 2, where a number adapts to the arrays. A bfloat16 acts as a float16 does."""
    dtypes = {x.dtype for x in operands if isinstance(x, Array)}
    if dtypes >= set(HALVES):
        dtypes.add("float32")
    dtype = str(np.result_type(*[d.replace("bfloat", "float") for d in dtypes]).name)
    if dtype == "float16" and "bfloat16" in dtypes:
        return "bfloat16"
    if any(isinstance(x, float) for x in operands):
        return inexact(dtype)
    return "int64" if dtype == "bool" and any(isinstance(x, int) for x in operands) else dtype


def convert(data: Data, dtype: str) -> Data:
    data = np.asarray(data)
    if dtype != "bfloat16":
        return data.astype(dtype)
    fraction, exponent = np.frexp(data.astype(np.longdouble))
    bits = 8 - np.maximum(-125 - exponent, 0)
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits), np.float32)


def operand_as(x: Operand, dtype: str) -> Data:
    return convert(x.data if isinstance(x, Array) else x, dtype)


def precise(data: Data) -> Data:
    """In a type so much wider that its own errors do not count."""
    if data.dtype.kind == "c":
        return data.astype(np.complex128 if data.itemsize == 8 else np.clongdouble)
    narrow = data.dtype.kind == "f" and data.itemsize < 8
    return data.astype(np.float64 if narrow else np.longdouble)


def within(data: Data, dtype: str, error: Data) -> Expected:
    """Adds the last rounding to `error`, which near zero is that of the subnormals."""
    least = 2.0**-133 if dtype == "bfloat16" else float(np.finfo(dtype).smallest_subnormal)
    return Expected(data, dtype, error + finite_size(data) * epsilon(dtype) / 2 + 4 * least)


def unless(unspecified: Data, error: Data) -> Data:
    return np.where(unspecified, np.inf, error)


def finite_size(data: Data) -> Data:
    return np.where(np.isfinite(data), abs(data), 0)


# Elementwise

FUNCTIONS: dict[str, Callable[..., Data]] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "pow": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": lambda x: np.vectorize(math.erf, otypes=[float])(x.astype(float)),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    # As in Lua, a quotient of floats is rounded before its floor is taken.
    "floor_divide": lambda x, y: np.floor(x / y) if x.dtype.kind == "f" else x // y,
    "floor": lambda x: np.floor(x) if x.dtype.kind == "f" else x,
    "ceil": lambda x: np.ceil(x) if x.dtype.kind == "f" else x,
    **{"a" + name: getattr(np, "arc" + name) for name in "sin cos tan sinh cosh tanh tan2".split()},
}

# CUDA's guide allows these at most 4 units in the last place. All else is correctly rounded.
APPROXIMATE = """pow rsqrt exp expm1 log log1p log2 log10 erf hypot sin cos tan sinh cosh tanh asin
    acos atan asinh acosh atanh atan2""".split()
APPROXIMATE_IF_COMPLEX = "multiply divide square abs sqrt".split()
ULPS = 4
COMPARISONS = "lt le gt ge eq ne".split()
OPERATORS = """add subtract multiply divide floor_divide remainder pow bitwise_and bitwise_or
    bitwise_xor""".split()
EITHER_ZERO = "minimum maximum clip remainder sign".split()


def elementwise(name: str, *operands: Operand) -> Expected:
    function = FUNCTIONS.get(name) or getattr(np, name)
    dtype = promote(*operands)
    if name in ("divide", "pow"):
        dtype = inexact(dtype)
    elif name in APPROXIMATE + ["sqrt"] and kind(dtype) not in "fc":
        dtype = np.result_type(np.float16, dtype).name
    xs = [operand_as(x, working(dtype)) for x in operands]
    if name in COMPARISONS:  # a number is rounded to a half, which it is not for arithmetic
        xs = [operand_as(x, dtype) for x in operands]
    if name in OPERATORS:  # unlike in NumPy, one element has no say in the shape
        single = 1 if xs[1].size == 1 and isinstance(operands[0], Array) else 0
        if xs[single].size == 1 and isinstance(operands[1], Array):
            xs[single] = xs[single].reshape(())
    if name in APPROXIMATE or (kind(dtype) == "c" and name in APPROXIMATE_IF_COMPLEX):
        data = function(*map(precise, xs))
        error = ULPS * epsilon(working(dtype)) * finite_size(data)
        if kind(dtype) == "c":  # libraries differ over infinite parts, and near log(1)
            size = sum(abs(x) for x in xs) + abs(data)
            error = unless(~(size < np.finfo(dtype).max), error + (name == "log") * epsilon(dtype))
        return within(data, real_dtype(dtype) if name == "abs" else dtype, error)
    data = np.asarray(function(*xs))
    dtype = dtype if dtype in HALVES and data.dtype.kind == "f" else data.dtype.name
    return Expected(convert(data, dtype), dtype, 0 if name in EITHER_ZERO else None)


def where(condition: Array, x: Operand, y: Operand) -> Expected:
    dtype = promote(x, y)
    return Expected(np.where(condition.data, operand_as(x, dtype), operand_as(y, dtype)), dtype)


def astype(x: Array, dtype: str) -> Expected:
    if kind(x.dtype) != "f" or kind(dtype) not in "iu":
        return Expected(convert(x.data, dtype), dtype)
    whole, limits = np.trunc(x.data.astype(np.longdouble)), np.iinfo(dtype)
    fits = (whole >= np.longdouble(limits.min)) & (whole <= np.longdouble(limits.max))
    return Expected(convert(np.where(fits, whole, 0), dtype), dtype, unless(~fits, 0))


# Reductions


def sum_error(count: int, dtype: str) -> float:
    """Relative to the sum of sizes: half an epsilon for each addition that an element goes through.

    Those are a thread's short run, and then trees."""
    return min(count, 16 + 2 * math.log2(count + 1)) * epsilon(working(dtype)) / 2


def reduce(
    name: str, x: Array, axes: Axes, keepdims: bool = False, dtype: str = "", ddof: int = 0
) -> Expected:
    """The reduced axes become one last axis, in row-major order, which is what argmax counts in."""
    shape, rank = x.data.shape, x.data.ndim
    reduced = sorted(range(rank) if axes is None else axes)
    kept = [axis for axis in range(rank) if axis not in reduced]
    result = [1 if i in reduced else n for i, n in enumerate(shape) if keepdims or i in kept]
    count = math.prod(shape[axis] for axis in reduced)
    rows = x.data.transpose(kept + reduced).reshape(
        ([1] if axes is None and not keepdims else result) + [count]
    )
    if name in ("min", "max"):
        return Expected(getattr(rows, name)(-1), x.dtype, 0)
    if name in ("argmin", "argmax", "any", "all"):
        return Expected(getattr(rows, name)(-1), "int64" if "arg" in name else "bool")
    if name in ("var", "std"):
        return spread(name, precise(rows), inexact(x.dtype), max(count - ddof, 0))
    if name == "mean":
        dtype = dtype or inexact(x.dtype)
        total, error = float_sum(precise(rows), dtype)
        return within(total / count, dtype, error / max(count, 1))
    totals = {"b": "int64", "i": "int64", "u": "uint64"}
    dtype = dtype or totals.get(kind(x.dtype), working(x.dtype))
    if kind(dtype) in "iu":
        return Expected(getattr(rows, name)(-1, dtype=dtype), dtype)
    total, error = (float_sum if name == "sum" else float_product)(precise(rows), dtype)
    return within(total, dtype, error)


def float_sum(rows: Data, dtype: str) -> tuple[Data, Data]:
    size = finite_size(rows).sum(-1)
    unspecified = size > np.finfo(working(dtype)).max
    if kind(dtype) == "c":
        unspecified |= ~np.isfinite(rows).all(-1)
    return rows.sum(-1), unless(unspecified, size * sum_error(rows.shape[-1], dtype))


def float_product(rows: Data, dtype: str) -> tuple[Data, Data]:
    """Every multiplication adds its error. Whether a part overflows depends on the order."""
    sizes, limits, product = abs(rows), np.finfo(dtype), rows.prod(-1)
    largest = np.maximum(sizes, 1).prod(-1)
    smallest = np.where(sizes == 0, 1, np.minimum(sizes, 1)).prod(-1)
    error = abs(product) * rows.shape[-1] * epsilon(dtype) * (1.5 if kind(dtype) == "c" else 0.5)
    return product, unless(~(largest < limits.max) | (smallest < limits.tiny), error)


def spread(name: str, rows: Data, dtype: str, divisor: int) -> Expected:
    """A mean that is out by d adds d squared to each square. Integers are first made floats."""
    rows = precise(rows.astype(working(dtype)))
    count = rows.shape[-1]
    total, error = float_sum(rows, dtype)
    centre = total / count
    drift = (error + abs(total) * epsilon(working(dtype))) / max(count, 1)
    squares, error = float_sum(abs(rows - centre[..., None]) ** 2, real_dtype(dtype))
    error = error + 3 * epsilon(working(dtype)) * finite_size(squares) + count * drift**2
    error = error + count * float(np.finfo(working(dtype)).tiny)
    variance, error = squares / divisor, error / max(divisor, 1)
    if divisor == 0:
        error = unless(squares <= error, error)
    if name == "var":
        return within(variance, real_dtype(dtype), error)
    size = finite_size(variance)
    root, least = np.sqrt(size), np.maximum(size - error, 0)
    error = np.maximum(np.sqrt(size + error) - root, root - np.sqrt(least))
    return within(np.sqrt(variance), real_dtype(dtype), error)


def softmax(x: Array, axes: tuple[int, ...]) -> Expected:
    """Rounding a difference d changes its exp by d half epsilons. The sum has the same errors."""
    if x.data.size == 0:
        return Expected(x.data, x.dtype)
    differences = precise(x.data) - x.data.max(axes, keepdims=True)
    powers = np.exp(differences)
    data = powers / powers.sum(axes, keepdims=True)
    own = data * (finite_size(differences) / 2 + 2) * epsilon(working(x.dtype))
    count = math.prod(x.data.shape[axis] for axis in axes)
    shared = own.sum(axes, keepdims=True) + sum_error(count, x.dtype) + epsilon(working(x.dtype))
    return within(data, x.dtype, finite_size(own + data * shared))


# Moving elements


def view(x: Array, function: Callable[[Data], Data]) -> Array:
    return Array(function(x.data), x.dtype)


def windows(data: Data, axis: int, size: int, step: int) -> Data:
    every = np.lib.stride_tricks.sliding_window_view(data, size, axis)
    return every[(slice(None),) * axis + (slice(None, None, step),)]


def take(x: Array, indices: Array, axis: int) -> Expected:
    return Expected(np.take(x.data, indices.data.astype(np.int64), axis), x.dtype)


def assign(root: Array, target: Array, value: Operand) -> Expected:
    target.data[...] = operand_as(value, target.dtype)
    return Expected(root.data, root.dtype)


def put(root: Array, x: Array, indices: Array, values: Array, axis: int, adds: bool) -> Expected:
    at = (slice(None),) * axis + (indices.data.astype(np.int64),)
    given = np.broadcast_to(operand_as(values, x.dtype), x.data[at].shape)
    if not adds:  # the last of equal indices wins
        for position, index in enumerate(at[-1]):
            x.data[at[:-1] + (index,)] = given[at[:-1] + (position,)]
        return Expected(root.data, root.dtype)
    if kind(x.dtype) not in "fc":
        np.add.at(x.data, at, given)
        return Expected(root.data, root.dtype)
    # Where each element of x is in its root, whose other elements must stay as they are.
    offset = (x.data.ctypes.data - root.data.ctypes.data) // x.data.itemsize
    strides = [stride // x.data.itemsize * 8 for stride in x.data.strides]
    places = np.arange(root.data.size, dtype=np.int64)[offset:]
    places = np.lib.stride_tricks.as_strided(places, x.data.shape, strides)[at]
    total = precise(root.data).ravel()
    size, count = finite_size(total), np.zeros(total.size)
    for into, added in ((total, given), (size, finite_size(given)), (count, 1)):
        np.add.at(into, places, added)
    error = size * count * epsilon(working(x.dtype)) / 2
    # Each level of the tree of sums, but the last, may also round the element once.
    levels = math.ceil(math.log(max(indices.data.size, 1), 32))
    error += size * np.clip(count - 1, 0, max(levels - 1, 0)) * epsilon(x.dtype) / 2
    return within(total.reshape(root.data.shape), x.dtype, error.reshape(root.data.shape))


def join(name: str, parts: list[Array], axis: int) -> Expected:
    dtype = parts[0].dtype
    for part in parts:
        dtype = promote(Array(None, dtype), part)
    function = np.stack if name == "stack" else np.concatenate
    return Expected(function([operand_as(part, dtype) for part in parts], axis), dtype)


def matmul(a: Array, b: Array) -> Expected:
    """The products may be added one by one, and tensor cores round towards zero."""
    data = precise(a.data) @ precise(b.data)
    size = finite_size(precise(a.data)) @ finite_size(precise(b.data))
    unspecified = size > np.finfo(working(a.dtype)).max
    error = size * (a.data.shape[-1] + 2) * epsilon(working(a.dtype))
    return within(data, a.dtype, unless(unspecified, error))


# Sorting and counting


def argsort(x: Array, axis: int, descending: bool, k: int | None = None) -> Expected:
    """Negating a float and inverting an integer both reverse the order, and leave NaN last."""
    keys = x.data if not descending else -x.data if kind(x.dtype) == "f" else ~x.data
    order = np.argsort(keys, axis, kind="stable")
    return Expected(order[(slice(None),) * axis + (slice(k),)], "int64")


def sort(x: Array, axis: int, descending: bool, k: int | None = None) -> Expected:
    order = argsort(x, axis, descending, k).data
    return Expected(np.take_along_axis(x.data, order, axis), x.dtype)


def cumsum(x: Array, axis: int, dtype: str = "") -> Expected:
    """A thread may add all of a line, if there are many, or a chunk at each of a few levels."""
    dtype = dtype or {"b": "int64", "i": "int64", "u": "uint64"}.get(kind(x.dtype), x.dtype)
    terms = convert(x.data, dtype)
    if kind(dtype) not in "fc":
        return Expected(np.cumsum(terms, axis, dtype), dtype)
    size = np.cumsum(finite_size(precise(terms)), axis)
    error = size * min(terms.shape[axis], 256) * epsilon(working(dtype)) / 2
    data = np.cumsum(precise(terms), axis)
    unspecified = (size > np.finfo(working(dtype)).max) | (kind(dtype) == "c") & ~np.isfinite(data)
    return within(data, dtype, unless(unspecified, error))


def select(x: Array, mask: Array, part: int) -> Expected:
    kept = x.data[np.broadcast_to(mask.data != 0, x.data.shape)]
    if part == 2:
        return Expected(np.array([kept.size]), "int64")
    return Expected(np.concatenate([kept, np.zeros(x.data.size - kept.size, kept.dtype)]), x.dtype)


def histogram(x: Array, bins: int | Array, ends: tuple[float, float] | None = None) -> Expected:
    """The edges are given, since NumPy 1 and 2 round them differently."""
    data = x.data.astype(working(inexact(x.dtype)))
    data = data[~np.isnan(data)]
    if isinstance(bins, Array):
        return Expected(np.histogram(data, bins.data)[0], "int64")
    edges = np.histogram_bin_edges(data[np.isfinite(data)].astype(float), bins, ends)
    return Expected(np.histogram(data, edges.astype(data.dtype))[0], "int64")


# Judging


def agrees(actual: Data, expected: Expected) -> Data:
    data = np.asarray(expected.data)
    if expected.error is None and actual.dtype.kind == "c":
        real, imag = (Expected(part, expected.dtype) for part in (data.real, data.imag))
        return agrees(actual.real, real) & agrees(actual.imag, imag)
    same = (actual == data) | ((actual != actual) & (data != data))
    if expected.error is None:
        return same & ((data != 0) | (np.signbit(actual) == np.signbit(data)))
    if actual.dtype.kind in "fc":
        same |= abs(actual - data) <= expected.error
    if actual.dtype.kind == "f":  # the error may carry it past the largest float
        same |= np.isinf(actual) & (
            convert(data + np.copysign(expected.error, data), expected.dtype) == actual
        )
    return same | ~np.isfinite(expected.error)


def judge(actual: Data, expected: Expected) -> None:
    wrong = np.argwhere(~np.atleast_1d(agrees(actual, expected)))
    if len(wrong) == 0:
        return
    at = tuple(wrong[0])[: actual.ndim]
    error = np.broadcast_to(0 if expected.error is None else expected.error, actual.shape)
    raise ValueError(
        f"{len(wrong)} of {actual.size} elements differ: at {[int(i) + 1 for i in at]} is "
        f"{actual[at]!r}, and NumPy has {np.asarray(expected.data)[at]!r} within {error[at]}"
    )


def decode(raw: bytes, dtype: str, shape: tuple[int, ...]) -> Data:
    if dtype == "bfloat16":
        return (np.frombuffer(raw, np.uint16).astype(np.uint32) << 16).view("f4").reshape(shape)
    if dtype == "bool" and max(raw, default=0) > 1:
        raise ValueError("a bool is neither 0 nor 1")
    return np.frombuffer(raw, dtype).reshape(shape).copy()


def check_step(values: dict[str, Array], fields: list[str], raw: bytes) -> None:
    name, python, dtype, sizes, _ = fields
    shape = tuple(map(int, sizes.split()))
    expected = eval(python, globals(), values) if python else None
    if expected and (dtype, shape) != (expected.dtype, np.shape(expected.data)):
        raise ValueError(f"is {dtype}{shape}, not {expected.dtype}{np.shape(expected.data)}")
    if isinstance(expected, Array):
        values[name] = expected
        return
    actual = decode(raw, dtype, shape)
    if expected:
        judge(actual, expected)
    if name in values:
        values[name].data[...] = actual  # its views must see the change
    else:
        values[name] = Array(actual, dtype)


def check_expression(stream: BinaryIO) -> str:
    values: dict[str, Array] = {}
    verdict = "ok"
    while line := stream.readline().decode().rstrip("\n"):
        fields = line.split("\t")
        raw = stream.read(int(fields[-1]))
        try:
            if verdict == "ok":
                check_step(values, fields, raw)
        except Exception as error:
            verdict = f"{fields[0]} = {fields[1]}: {error}".replace("\n", " ")
    return verdict


if __name__ == "__main__":
    np.seterr(all="ignore")
    while seed := sys.stdin.buffer.readline():
        print(int(seed), check_expression(sys.stdin.buffer))
