"""frameworks.py CASE...: correct programs that use many library kernels. Those named nan_* make a NaN."""

import sys


def convolutions():
    import torch
    from torch import nn

    torch.manual_seed(0)
    block = [nn.Conv2d(3, 30, 3), nn.BatchNorm2d(30), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(30, 17, 3)]
    model = nn.Sequential(
        *block, nn.Dropout(), nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(153, 10)
    ).cuda()
    optimiser = torch.optim.Adam(model.parameters())
    for dtype in (torch.float32, torch.float16):
        with torch.autocast("cuda", torch.float16, enabled=dtype == torch.float16):
            scores = model(torch.randn(7, 3, 35, 35).cuda())
            loss = nn.functional.cross_entropy(scores, torch.arange(7, device="cuda"))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
    print(loss.item())


def operators():
    import torch

    torch.manual_seed(0)
    index = torch.randint(100, (3001,), device="cuda")
    largest = torch.full((3001,), 2**31 - 1, dtype=torch.int32, device="cuda")
    for dtype in (torch.float32, torch.bfloat16, torch.float64):
        x = torch.randn(3001, 77, device="cuda", dtype=dtype)
        results = [x.sort()[0], x.flatten().sort()[0], x.topk(5)[0], x.flatten().topk(50)[0], x.median()]
        results += [x.flatten().cumsum(0), x.cumsum(0), x.var(0), x.argmax(), x[x > 1], x.T @ x]
        results += [x.new_zeros(100, 77).index_add_(0, index, x), torch.cat([x, x], 1), x[index]]
        results += [x.new_zeros(100, 77).index_put_((index,), x, accumulate=True)]
        results += [x.masked_fill(x < -1, -torch.inf).softmax(1), x.logsumexp(1), x.abs().multinomial(3)]
        print(sum(it.double().sum().item() for it in results))
    print(index.unique().sum().item(), index.bincount().max().item(), largest.minimum(largest).max().item())
    print(torch.randperm(5000, device="cuda")[0].item(), largest.long().sum().item())


def libraries():
    import torch

    torch.manual_seed(0)
    x = torch.randn(150, 150, device="cuda")
    square = x @ x.T + 150 * torch.eye(150, device="cuda")
    results = [torch.linalg.cholesky(square), torch.linalg.solve(square, x), torch.linalg.qr(x)[1]]
    results += [torch.linalg.inv(square[:9, :9].expand(20, 9, 9)), torch.fft.rfft2(x).abs()]
    results += [x.relu().to_sparse_csr() @ x, torch.nn.LSTM(150, 33).cuda()(x[:5, None])[0]]
    print(sum(it.sum().item() for it in results))


def unseeded():
    import torch

    torch.seed()
    x = torch.randn(300, 300, device="cuda") + torch.randn(300).cuda()
    print(torch.nn.functional.dropout(x @ x).softmax(1).sum().item())


def jax_training(flaw=False):
    import jax
    import jax.numpy as jnp

    def loss(weights, x):
        hidden = jnp.tanh(x @ weights[0])
        return -jax.nn.log_softmax((jnp.sqrt(hidden) if flaw else hidden) @ weights[1])[:, 0].mean()

    step = jax.jit(lambda weights, x: weights - 0.1 * jax.grad(loss)(weights, x))
    weights = jnp.sin(jnp.arange(2 * 128 * 128.0)).reshape(2, 128, 128) / 10
    for _ in range(3):
        weights = step(weights, weights[1])
    print(weights.sum())


def cupy_arrays():
    import cupy

    for size in (1000, 999, 1001):
        x = cupy.sin(cupy.arange(size * 30, dtype="float32")).reshape(size, 30)
        print((x.T @ x).sum() + cupy.sort(x.ravel())[5])


def nan_jax():
    jax_training(flaw=True)


def nan_torch():
    import torch

    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.float64):
        x = torch.rand(100_003, device="cuda", dtype=dtype) + 1
        x[70_001] = -1
        {torch.float32: x.log, torch.bfloat16: x.sqrt, torch.float16: x.log2, torch.float64: x.rsqrt}[
            dtype
        ]().sum()


for case in sys.argv[1:]:
    globals()[case]()
