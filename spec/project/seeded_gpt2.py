"""seeded_gpt2.py PATH COUNT TOKEN...: writes a tiny GPT-2, and prints how it goes on from there.

It keeps no cache, and works a head at a time in float64, so it shares no method with the example.
"""

from __future__ import annotations

import json
import struct
import sys
from typing import Any

import numpy as np

Array = Any
Model = dict[str, Array]
HEAD = 64


def make(words: int, places: int, width: int, layers: int) -> Model:
    rng = np.random.RandomState(2)  # whose numbers are the same in every version of NumPy
    model: Model = {}

    def add(name: str, shape: tuple[int, ...], spread: float, mean: float = 0) -> None:
        model[name] = rng.normal(mean, spread, shape).astype("<f4")

    def add_norm(name: str) -> None:
        add(name + ".weight", (width,), 0.2, 1)
        add(name + ".bias", (width,), 0.1)

    def add_linear(name: str, inputs: int, outputs: int, gain: float = 1) -> None:
        add(name + ".weight", (inputs, outputs), gain * inputs**-0.5)
        add(name + ".bias", (outputs,), 0.1)

    # Strong places keep it from saying one token over and over. Sharp attention makes order count.
    add("wte.weight", (words, width), 0.2)
    add("wpe.weight", (places, width), 1)
    for i in range(layers):
        add_norm(f"h.{i}.ln_1")
        add_linear(f"h.{i}.attn.c_attn", width, 3 * width, 1.5)
        add_linear(f"h.{i}.attn.c_proj", width, width)
        add_norm(f"h.{i}.ln_2")
        add_linear(f"h.{i}.mlp.c_fc", width, 4 * width)
        add_linear(f"h.{i}.mlp.c_proj", 4 * width, width)
    add_norm("ln_f")
    return model


def save(model: Model, path: str) -> None:
    header, at = {}, 0
    for name, x in model.items():
        header[name] = {"dtype": "F32", "shape": x.shape, "data_offsets": [at, at + x.nbytes]}
        at += x.nbytes
    text = json.dumps(header).encode()
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(x.tobytes() for x in model.values())


def next_logits(model: Model, tokens: list[int]) -> Array:
    def linear(x: Array, name: str) -> Array:
        return x @ model[name + ".weight"] + model[name + ".bias"]

    def norm(x: Array, name: str) -> Array:
        unit = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return unit * model[name + ".weight"] + model[name + ".bias"]

    def head(q: Array, k: Array, v: Array) -> Array:
        shares = np.tril(np.exp(q @ k.T / HEAD**0.5))
        return shares / shares.sum(1, keepdims=True) @ v

    x = model["wte.weight"][tokens].astype(float) + model["wpe.weight"][: len(tokens)]
    heads = x.shape[1] // HEAD
    for i in range(sum(name.endswith("ln_1.bias") for name in model)):
        parts = np.hsplit(linear(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn"), 3 * heads)
        x += linear(np.hstack([head(*parts[j::heads]) for j in range(heads)]), f"h.{i}.attn.c_proj")
        y = linear(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")
        y *= (1 + np.tanh((2 / np.pi) ** 0.5 * (y + 0.044715 * y**3))) / 2
        x += linear(y, f"h.{i}.mlp.c_proj")
    return model["wte.weight"] @ norm(x, "ln_f")[-1]


def generate(model: Model, prompt: list[int], count: int) -> list[int]:
    tokens = list(prompt)
    for _ in range(count):
        logits = next_logits(model, tokens)
        second, best = np.sort(logits)[-2:]
        assert best - second > 1e-3, "rounding could choose another token"
        tokens.append(int(logits.argmax()))
    return tokens[len(prompt) :]


if __name__ == "__main__":
    tiny = make(words=3001, places=64, width=2 * HEAD, layers=2)
    save(tiny, sys.argv[1])
    print(*generate(tiny, [int(token) for token in sys.argv[3:]], int(sys.argv[2])))
