"""scipy_oracle.py FOLDER: compares what gpugraph left there with NumPy and SciPy.

Each line of FOLDER/cases is a number, the result's dtype and an expression, parted by tabs. Its
operands are in <number>.<name>.npy, and gpugraph's result in <number>.npy. It prints what differs.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.sparse

folder = Path(sys.argv[1])
for line in (folder / "cases").read_text().splitlines():
    number, dtype, expression = line.split("\t")
    names = {"np": np, "scipy": scipy}
    for path in folder.glob(f"{number}.*.npy"):
        operand = np.load(path)
        widest = {"f": np.float64, "c": np.complex128}.get(operand.dtype.kind, operand.dtype)
        names[path.name.split(".")[1]] = operand.astype(widest)
    expected, got = eval(expression, names), np.load(folder / f"{number}.npy")
    if (got.dtype, got.shape) != (dtype, expected.shape):
        print(f"{expression}: got {got.dtype}{got.shape}, expected {dtype}{expected.shape}")
        continue
    error = np.abs(got - expected).max(initial=0)
    if not error <= 64 * np.finfo(got.dtype).eps * np.abs(expected).max(initial=0):
        print(f"{expression}: {dtype}{got.shape} is off by {error}")
print("checked")
