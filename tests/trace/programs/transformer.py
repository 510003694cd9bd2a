"""transformer.py LIBRARY eager|graph FAULT CALL...: trains a small transformer for two steps.

That call of the kernel in LIBRARY has the fault. With several calls, each is a rank in a process of its own,
which saves importing PyTorch for each.
"""

import ctypes
import os
import sys

import torch
import torch.nn.functional as F
from torch import nn

BATCH, LENGTH, WIDTH, HEADS, WORDS, LAYERS = 4, 128, 256, 4, 1000, 2


def train(library, mode, fault, guilty):
    torch.manual_seed(0)
    plant, calls = ctypes.CDLL(library).plant, 0

    def planted(x):
        nonlocal calls
        calls += 1
        spare = torch.empty(64, device="cuda")
        pointers = (x.data_ptr(), spare.data_ptr(), torch.cuda.current_stream().cuda_stream)
        values, unwritten, stream = map(ctypes.c_void_p, pointers)
        plant(values, x.numel(), unwritten, fault.encode() if calls == guilty else b"", stream)  # planted
        return x

    def layer():
        sizes = ((WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH))
        return nn.ModuleList([nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH), *(nn.Linear(*it) for it in sizes)])

    with torch.device("cuda"):
        words, layers = nn.Embedding(WORDS, WIDTH), nn.ModuleList(layer() for _ in range(LAYERS))
        nn.init.normal_(words.weight, std=0.02)
        tokens = torch.randint(WORDS, (2, BATCH, LENGTH))
    parameters = [*words.parameters(), *layers.parameters()]

    def step():
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            x = planted(words(tokens[0]))
            for norm1, norm2, qkv, out, up, down in layers:
                q, k, v = qkv(planted(norm1(x))).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
                attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
                x = planted(x + out(attended.transpose(1, 2).reshape(x.shape)))
                x = planted(x + down(F.gelu(up(planted(norm2(x))))))
            loss = F.cross_entropy(F.linear(x, words.weight).view(-1, WORDS), tokens[1].view(-1))
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            torch._foreach_add_(parameters, gradients, alpha=-0.01)
        return loss.detach()

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        step()
        if mode == "graph":
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                loss = step()
            graph.replay()
        else:
            loss = step()
        print(f"loss {loss.item():.4f}", flush=True)


def main(library, mode, fault, *calls):
    if len(calls) == 1:
        return train(library, mode, fault, int(calls[0]))
    for rank, call in enumerate(calls):
        if os.fork() == 0:
            os.environ["RANK"] = str(rank)
            return train(library, mode, fault, int(call))
    sys.exit(any([os.wait()[1] for _ in calls]))  # noqa: C419


main(*sys.argv[1:])
