import pickle

import numpy as np
import pytest

from formats.support import assert_same, load, save
from gpudiff import formats
from gpudiff.dtypes import NAMES, to_numpy
from gpudiff.errors import Error
from gpudiff_common.dtypes import FOUR_BITS

pytestmark = pytest.mark.heavy


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("name", [name for name in NAMES if name not in FOUR_BITS])
def test_dtypes(torch, tmp_path, name):
    values = 2 ** np.arange(6).reshape(2, 3)
    expected = values.astype(to_numpy(name))
    tensor = torch.from_numpy(values).to(getattr(torch, name))
    torch.save(tensor.T, tmp_path / "a.pt")
    assert_same(load(tmp_path / "a.pt"), expected.T)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_pytorch_opens_written_safetensors(torch, tmp_path, name):
    from safetensors.torch import load_file

    tensor = load_file(save(tmp_path / "a.safetensors", a=np.arange(4).astype(to_numpy(name))))["a"]
    assert (tensor.dtype, tensor.float().tolist()) == (getattr(torch, name), [0, 1, 2, 3])


def loads_safely(torch, path):
    try:
        torch.load(path, weights_only=True)
    except pickle.UnpicklingError:
        return False
    return True


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint(torch, tmp_path, zipped):
    tensors = {
        "grad": torch.ones(2, requires_grad=True),
        "scalar": torch.tensor(3.0),
        "empty": torch.ones(0, 2),
        "sparse": torch.eye(2).to_sparse(),
        "conjugate": torch.tensor([1 + 2j]).conj(),
        "expanded": torch.ones(1).expand(3),
    }
    content, path = {"epoch": 3, "model": [tensors]}, tmp_path / "checkpoint"
    content["itself"] = content
    torch.save(content, path, _use_new_zipfile_serialization=zipped)
    if not (zipped or loads_safely(torch, path)):
        with pytest.raises(Error, match=r"from before PyTorch 1\.6.*save it again"):
            formats.keys(str(path), by_magic=True)
        return
    assert formats.keys(str(path), by_magic=True) == [f"model.0.{name}" for name in tensors]
    for name, tensor in tensors.items():
        array = load(path, f"model.0.{name}", by_magic=True)
        assert (array.shape, array.tolist()) == (tensor.shape, tensor.to_dense().tolist())


def test_one_state_under_two_names_has_both(torch, tmp_path):
    state = {"weight": torch.ones(2)}
    torch.save({"best": state, "last": state, "log": [list(range(2000))] * 600}, tmp_path / "a.pt")
    assert formats.keys(str(tmp_path / "a.pt")) == ["best.weight", "last.weight"]


def test_python_objects_are_never_unpickled(torch, tmp_path):
    class Creates:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    torch.save({"a": Creates()}, tmp_path / "a.pt")
    with pytest.raises(Error, match="never unpickled"):
        load(tmp_path / "a.pt")
    assert not (tmp_path / "created").exists()


def test_refusals(torch, tmp_path):
    path, deep = tmp_path / "a.PTH", torch.ones(1)
    for _ in range(33):
        deep = [deep]
    wide = [torch.ones(1)] * 1000
    for _ in range(5):
        wide = [wide] * 1000
    for content, message in [
        ({"epoch": 3}, "no arrays"),
        (torch.ones(2, device="meta"), "meta"),
        (deep, "limit of 32"),
        (wide, "repeat over 1,000,000"),
        ({"a": torch.ones(1), "b": torch.ones(1)}, "'a', 'b'"),
    ]:
        torch.save(content, path)
        with pytest.raises(Error, match=message):
            load(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(Error, match="cut short"):
        load(path)
    path.write_text("<html>404</html>")
    with pytest.raises(Error, match=r"not a valid \.pt file"):
        load(path)
