"""GPT-2 in PyTorch, on the weights of cases/gpt2.lua. One token is one CUDA graph."""

import itertools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from common import Sampler
from torch import Tensor
from torch.nn import functional

HEAD = 64
PLACES = 1024

Function = Callable[..., Any]
Pair = tuple[Tensor, Tensor]  # a weight and a bias


class Layer(NamedTuple):
    first_norm: Pair
    qkv: Pair
    merge: Pair
    second_norm: Pair
    widen: Pair
    narrow: Pair
    keys: Tensor  # head x position x element
    values: Tensor


class Model:
    def __init__(self, words: int, width: int, layers: int, length: int) -> None:
        self.seeds = itertools.count(1)
        self.words = self.noise((words, width), 0.3)
        self.places = self.noise((PLACES, width), 4)
        self.layers = [
            Layer(
                self.norm(width),
                self.linear(width, 3 * width, 2.5),
                self.linear(width, width, 1.5),
                self.norm(width),
                self.linear(width, 4 * width, 1.5),
                self.linear(4 * width, width, 1.5),
                torch.zeros(width // HEAD, length, HEAD, device="cuda"),
                torch.zeros(width // HEAD, length, HEAD, device="cuda"),
            )
            for _ in range(layers)
        ]
        self.last_norm = self.norm(width)

    def noise(self, shape: tuple[int, ...], reach: float, mean: float = 0) -> Tensor:
        h = torch.arange(torch.Size(shape).numel(), device="cuda")
        h = (h + next(self.seeds) * 40503 * 65537) & 0xFFFFFFFF
        for _ in range(3):
            h = (h ^ h >> 16) * 73244475 & 0xFFFFFFFF
        return (mean + reach * ((h >> 8).float() / 2**23 - 1)).view(shape)

    def norm(self, width: int) -> Pair:
        return self.noise((width,), 0.3, 1), self.noise((width,), 0.2)

    def linear(self, inputs: int, outputs: int, gain: float) -> Pair:
        """The weight is stored as nn.Linear has it."""
        weight = self.noise((inputs, outputs), gain / inputs**0.5)
        return weight.T.contiguous(), self.noise((outputs,), 0.2)


def normed(x: Tensor, pair: Pair) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], *pair)


def embed(words: Tensor, places: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
    return words[tokens[positions]] + places[positions]


def block(x: Tensor, positions: Tensor, layer: Layer) -> Tensor:
    qkv = functional.linear(normed(x, layer.first_norm), *layer.qkv)
    q, k, v = qkv.view(len(x), 3, -1, HEAD).permute(1, 2, 0, 3)
    layer.keys[:, positions] = k
    layer.values[:, positions] = v
    visible = torch.arange(layer.keys.shape[1], device=x.device) <= positions[:, None]
    # Products are spelt as sums here, so that the compiler may fuse them.
    scores = (q[:, :, None] * layer.keys[:, None]).sum(-1) / HEAD**0.5
    shares = torch.where(visible, scores, -torch.inf).softmax(-1)
    mixed = (shares[..., None] * layer.values[:, None]).sum(-2)
    x = x + functional.linear(mixed.transpose(0, 1).reshape(x.shape), *layer.merge)
    wide = functional.linear(normed(x, layer.second_norm), *layer.widen)
    return x + functional.linear(functional.gelu(wide, approximate="tanh"), *layer.narrow)


def append(x: Tensor, norm: Pair, words: Tensor, tokens: Tensor, position: Tensor) -> None:
    position += 1
    tokens[position] = functional.linear(normed(x[-1:], norm), words).argmax(-1)


def stepper(
    model: Model, tokens: Tensor, position: Tensor, wrap: Callable[[Function], Function]
) -> Callable[[Tensor], None]:
    """Gives a function that takes in the tokens at some positions, and appends the next."""
    first, middle, last = wrap(embed), wrap(block), wrap(append)

    def step(positions: Tensor) -> None:
        x = first(model.words, model.places, tokens, positions)
        for layer in model.layers:
            x = middle(x, positions, layer)
        last(x, model.last_norm, model.words, tokens, position)

    return step


def tuned(function: Function) -> Function:
    """With this option the compiler also generates and fuses the products of one row."""
    options = {"coordinate_descent_tuning": True}
    compiled: Function = torch.compile(function, dynamic=False, options=options)
    return compiled


def gpt2(words: int, width: int, layers: int, prompt: int, count: int) -> Sampler:
    """The prompt gives the first token, and is not timed. The host queues the rest at once."""
    model = Model(words, width, layers, prompt + count)
    slots = torch.arange(prompt + count, device="cuda")
    tokens, position = (slots + 1) * 7919 % words, slots[:1].clone()
    take_prompt = stepper(model, tokens, position, lambda function: function)
    step = stepper(model, tokens, position, tuned)
    position.fill_(prompt)
    step(position)  # compiles, which a capture may not
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(position)

    def sample() -> tuple[float, float]:
        tokens[prompt:] = 0
        position.fill_(prompt - 1)
        take_prompt(slots[:prompt])
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(count - 1):
            graph.replay()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - began
        return seconds / (count - 1), float((tokens[prompt:] * (slots[:count] + 1)).sum())

    return sample
