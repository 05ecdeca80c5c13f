"""serve.py PEER: measures one peer's cases when asked, by the protocol of worker.lua.

serve.py PEER --first: prints the peer's first result, for the start-up workload.
"""

import importlib
import os
import signal
import subprocess
import sys
import time
from types import ModuleType

from common import Sampler

MODULES = {
    "CuPy": "with_cupy",
    "cuda.core": "with_cuda_core",
    "PyTorch": "with_torch",
    "JAX": "with_jax",
}
PATIENCE = 90


def start() -> Sampler:
    def sample() -> tuple[float, float]:
        began = time.perf_counter()
        command = [sys.executable, "-B", *sys.argv, "--first"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            assert process.stdout
            line = process.stdout.readline()
            return time.perf_counter() - began, float(line)

    return sample


def answer(peer: ModuleType, samplers: dict[str, Sampler], verb: str, case: str) -> str:
    if verb == "sample":
        seconds, result = samplers[case]()
        return f"{seconds} {result}"
    if verb == "drop":
        del samplers[case]
        return ""
    name, *words = case.split()
    arguments = [word if word.isidentifier() else int(word) for word in words]
    sampler = start() if name == "start" else getattr(peer, name)(*arguments)
    sampler()  # compiles and fills caches, while the other peers do the same
    samplers[case] = sampler
    return ""


def serve(module: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints is no answer

    def complain(error: Exception) -> None:
        print("error", type(error).__name__ + ":", *str(error).split(), file=answers)

    signal.alarm(PATIENCE)
    try:
        peer = importlib.import_module(module)
    except Exception as error:
        complain(error)
        return
    signal.alarm(0)
    print("ok", peer.VERSION, file=answers)
    samplers: dict[str, Sampler] = {}
    for line in sys.stdin:
        if line == "quit\n":
            return
        signal.alarm(PATIENCE)
        try:
            print("ok", answer(peer, samplers, *line.strip().split(" ", 1)), file=answers)
        except Exception as error:
            complain(error)
        signal.alarm(0)


if __name__ == "__main__":
    if sys.argv[2:] == ["--first"]:
        print(importlib.import_module(MODULES[sys.argv[1]]).first_result(), flush=True)
    else:
        serve(MODULES[sys.argv[1]])
    os._exit(0)  # tearing the libraries down takes seconds
