"""PyTorch's products and fused attention are rounding when they are right, and bugs when a term is wrong."""

import pytest

import gpudiff

pytestmark = pytest.mark.gpu


@pytest.fixture
def torch(monkeypatch):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    return torch


def assert_nature(nature, actual, exact):
    """Against the exact result, as it is and in the narrower dtypes that references have."""
    for expected in (exact, exact.float(), exact.to(actual.dtype)):
        report = gpudiff.compare(actual, expected)
        assert report.processor == "gpu"
        assert report.nature == nature or (report.match and nature == "rounding"), str(report)


@pytest.mark.parametrize("draw", ["randn", "rand"])
@pytest.mark.parametrize("precision", ["bfloat16", "float16", "float32", "float8_e4m3fn"])
def test_products(torch, precision, draw):
    if precision.startswith("float8") and torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("needs float8 tensor cores")
    a, b = (getattr(torch, draw)(1024, 4096, device="cuda").to(getattr(torch, precision)) for _ in range(2))

    def product(kept):
        left, right = a[:, :kept].contiguous(), b[:, :kept].contiguous().T
        if not precision.startswith("float8"):
            return left @ right
        one = torch.ones((), device="cuda")
        return torch._scaled_mm(left, right, one, one, out_dtype=torch.bfloat16)

    exact = a.double() @ b.double().T
    assert_nature("rounding", product(4096), exact)
    assert_nature("bug", product(4096 - (16 if draw == "randn" else 128)), exact)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_fused_attention(torch, precision, is_causal):
    q, k, v = torch.randn(3, 2, 8, 1024, 64, device="cuda", dtype=getattr(torch, precision))

    def attention(*inputs):
        return torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=is_causal)

    exact = attention(q.double(), k.double(), v.double())
    assert_nature("rounding", attention(q, k, v), exact)
    for part, source in (
        ((..., 500, slice(None)), (..., 499, slice(None))),
        ((slice(None), 5), (slice(None), 4)),
    ):
        wrong = k.clone()
        wrong[part] = k[source]
        assert_nature("bug", attention(q, wrong, v), exact)
    assert gpudiff.compare(attention(q, wrong, v), exact).bounds[1] == [5, 5]
