"""peers.py PACKAGE FOLDER: adds files that the package writes, and then has it read all in there.

Each array that it reads is a line: the file, the array's name, its dtype, its shape, and its bytes.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]

random = np.random.default_rng(1)


def of_each_dtype() -> Arrays:
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    arrays = {name: (random.random((2, 3)) * 100).astype(name) for name in names.split()}
    return arrays | {"größe/0": np.array(2.5), "empty": np.zeros((0, 3), "float32")}


def write_numpy(folder: Path) -> None:
    cube = np.arange(24).reshape(2, 3, 4)
    arrays = of_each_dtype() | {
        "complex": cube * (1 + 2j),
        "fortran": np.asfortranarray(cube),
        "big-endian": cube.astype(">f4"),
    }
    np.savez(folder / "stored.npz", cube, **arrays)
    np.savez_compressed(folder / "deflated.npz", **arrays)
    np.savez(folder / "nothing.npz")


def read_numpy(path: Path) -> Arrays:
    return dict(np.load(path))


def write_safetensors(folder: Path) -> None:
    from safetensors.numpy import save_file

    save_file(of_each_dtype(), folder / "model.safetensors", {"format": "np"})


def read_safetensors(path: Path) -> Arrays:
    from safetensors import safe_open

    with safe_open(path, "np") as file:
        if path.stem == "ours":
            assert file.metadata() == {"step": '"7"', "für": ""}
        return {name: file.get_tensor(name) for name in file.keys()}


def write_pillow(folder: Path) -> None:
    from PIL import Image

    picture = Image.fromarray(random.integers(0, 256, (19, 35, 3), "uint8"))
    picture.save(folder / "usual.jpg")
    picture.save(folder / "full.JPEG", quality=100, subsampling=0, optimize=True)
    picture.save(folder / "progressive.jpg", progressive=True, icc_profile=bytes(100000))
    picture.convert("L").save(folder / "grey.jpg")
    picture.convert("CMYK").save(folder / "inks.jpg")
    picture.save(folder / "lossless.png")


def read_pillow(path: Path) -> Arrays:
    from PIL import Image

    with Image.open(path) as picture:
        return {"": np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)}


def write_scipy(folder: Path) -> None:
    from scipy import io, sparse

    for dtype in "uint8", "int16", "int32":
        limits = np.iinfo(dtype)
        samples = random.integers(limits.min, limits.max, (9, 2), dtype, endpoint=True)
        io.wavfile.write(folder / f"{dtype}.wav", 44100, samples)
    for dtype in "float32", "float64":
        io.wavfile.write(folder / f"{dtype}.wav", 8000, random.normal(size=7).astype(dtype))

    real = random.normal(size=(6, 6)) * (random.random((6, 6)) < 0.4)
    for field, a in ("real", real), ("integer", (real * 9).astype(int)), ("complex", real + 1j):
        shapes = {"general": a[:4], "symmetric": a + a.T, "skew-symmetric": a - a.T}
        if field == "complex":
            shapes["hermitian"] = a * real.T * 1j + (a * real.T * 1j).conj().T
        for symmetry, matrix in shapes.items():
            for form, value in ("array", matrix), ("coordinate", sparse.coo_matrix(matrix)):
                # Older versions of SciPy add a diagonal to this one, and cannot read it back.
                if (form, field, symmetry) != ("array", "complex", "skew-symmetric"):
                    path = folder / f"{form}-{field}-{symmetry}.mtx"
                    io.mmwrite(path, value, comment="two\nlines", symmetry=symmetry)
    io.mmwrite(folder / "pattern.mtx", sparse.coo_matrix(real + real.T), field="pattern")
    places = random.integers(0, 5, (2, 60))
    io.mmwrite(folder / "repeats.mtx", sparse.coo_matrix((np.arange(60.0), places), (7, 5)))


def read_scipy(path: Path) -> Arrays:
    from scipy import io, sparse

    if path.suffix == ".wav":
        rate, samples = io.wavfile.read(path)
        if samples.dtype.kind != "f":
            scale = 2.0 ** (8 * samples.itemsize - 1)
            samples = samples / scale - (samples.dtype.kind == "u")
        return {"": samples.astype("float32"), "rate": np.array(rate)}
    matrix = io.mmread(path)
    if not sparse.issparse(matrix):
        return {"": matrix + 0}  # versions differ in the sign of a mirrored zero
    csr = matrix.tocsr()
    csr.sum_duplicates()
    shape = np.array(csr.shape)
    return {"offsets": csr.indptr, "columns": csr.indices, "values": csr.data + 0, "shape": shape}


PACKAGES = {
    "numpy": (write_numpy, read_numpy),
    "safetensors": (write_safetensors, read_safetensors),
    "PIL": (write_pillow, read_pillow),
    "scipy": (write_scipy, read_scipy),
}


def main(package: str, folder: Path) -> None:
    write, read = PACKAGES[package]
    write(folder)
    for path in folder.iterdir():
        for name, array in read(path).items():
            data = array.astype(array.dtype.newbyteorder("<")).tobytes().hex()
            shape = " ".join(map(str, array.shape))
            print(path.name, name, array.dtype.name, shape, data, sep="\t")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
