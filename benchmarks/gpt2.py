"""gpt2.py STEPS WAY...: prints the milliseconds of each training step of GPT-2 small, for each way, as JSON.

A way is plain, anomaly (detect_anomaly) or hashes (DebugMode). The batch is 8 x 1024, in bfloat16 autocast.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import nn
from torch.nn import functional

BATCH, LENGTH, WIDTH, HEADS, LAYERS, WORDS = 8, 1024, 768, 12, 12, 50304


def block() -> Any:
    def linear(inputs: int, outputs: int) -> Any:
        return nn.Linear(inputs * WIDTH, outputs * WIDTH)

    attention = nn.Sequential(nn.LayerNorm(WIDTH), linear(1, 3))
    perceptron = nn.Sequential(nn.LayerNorm(WIDTH), linear(1, 4), nn.GELU(), linear(4, 1))
    return nn.ModuleList([attention, linear(1, 1), perceptron])


def step(model: Any, tokens: Any) -> None:
    words, places, norm, *blocks = model
    model.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        x = words(tokens[0]) + places.weight
        for attention, projection, perceptron in blocks:
            heads = attention(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
            x = x + projection(attended.transpose(1, 2).reshape(x.shape))
            x = x + perceptron(x)
        loss = functional.cross_entropy((norm(x) @ words.weight.T).view(-1, WORDS), tokens[1].view(-1))
    loss.backward()


@contextmanager
def hashes() -> Iterator[None]:
    from torch.utils._debug_mode import DebugMode

    with DebugMode(), DebugMode.log_tensor_hashes():
        yield


def main(steps: str, *ways: str) -> None:
    torch.manual_seed(0)
    with torch.device("cuda"):
        ends = [nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH), nn.LayerNorm(WIDTH)]
        model = nn.ModuleList([*ends, *(block() for _ in range(LAYERS))])
        nn.init.normal_(model[0].weight, std=0.02)
        tokens = torch.randint(WORDS, (2, BATCH, LENGTH))
    scopes: dict[str, Any] = {
        "plain": nullcontext,
        "anomaly": torch.autograd.detect_anomaly,
        "hashes": hashes,
    }
    times: dict[str, list[float]] = {way: [] for way in ways}
    for way in ways:
        for _ in range(int(steps)):
            start = time.perf_counter()
            with scopes[way]():
                step(model, tokens)
            torch.cuda.synchronize()
            times[way].append((time.perf_counter() - start) * 1000)
    print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
