"""The safetensors package loading the weights of cases/saved.lua into PyTorch."""

import os
import time

import torch
from common import Sampler


def weights(backend: str, layers: int, width: int) -> Sampler:
    from safetensors.torch import load_file, save_file  # without it, only this case fails

    path = f"{os.environ['BENCH_FOLDER']}/{backend}.safetensors"
    sawtooth = (torch.arange(4 * width * width) % 251 / 256).reshape(width, -1)
    tensors = {f"{i}.weight": sawtooth + i for i in range(1, layers + 1)}
    tensors |= {f"{i}.bias": torch.full([4 * width], float(i)) for i in range(1, layers + 1)}
    save_file(tensors, path)

    def sample() -> tuple[float, float]:
        began = time.perf_counter()
        loaded = load_file(path, device="cuda", backend=backend)
        torch.cuda.synchronize()
        seconds = time.perf_counter() - began
        return seconds, sum(float(t.sum(dtype=torch.float64)) for t in loaded.values())

    return sample
