"""Values that move, or have no memory: each is read as it is now, or refused. None crashes the process."""

import array
import gc
import os
import socket
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpudiff
from gpudiff.engine import reference_client
from gpudiff.reference import publishing
from gpudiff_common.protocol.peers import Call
from support import tools
from support.debugger import running

# Large enough that the allocator gives it back to the system.
LARGE = 1 << 24
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(autouse=True)
def own_reference(monkeypatch, request):
    monkeypatch.setattr(publishing, "_reference", None)
    monkeypatch.setenv("GPUDIFF_REFERENCE", f"live{time.monotonic_ns()}")


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def becomes_true(condition):
    deadline = time.monotonic() + 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_a_numpy_array_that_is_resized_in_place():
    values = np.ones(LARGE, "u1")
    gpudiff.publish(a=values)
    values.resize((3, LARGE), refcheck=False)
    report = gpudiff.compare("ref:a", 1)
    assert (report.count, report.mismatches) == (3 * LARGE, 2 * LARGE)


@pytest.mark.parametrize("values", [[1.0], array.array("f", [1]), bytearray([1])])
def test_a_sequence_can_still_grow(values):
    gpudiff.publish(a=values)
    values.append(2)
    assert gpudiff.compare("ref:a", [1, 2]).match


def test_a_byte_swapped_array_is_live_too():
    values = np.zeros(3, ">f4")
    gpudiff.publish(a=values)
    values[:] = 2
    assert gpudiff.compare("ref:a", 2).match


@pytest.mark.parametrize("loss", ["cut", "closed"])
def test_a_mapped_file_that_is_gone(tmp_path, loss):
    values = np.memmap(tmp_path / "file", "u1", "w+", shape=LARGE)
    gpudiff.publish(a=values)
    if loss == "cut":
        os.truncate(tmp_path / "file", 10)
    else:
        values._mmap.close()
    for side in (values, "ref:a"):
        with pytest.raises(gpudiff.Error, match="is not there"):
            gpudiff.compare(side, 0)


def test_memory_that_goes_during_a_use(tmp_path):
    gpudiff.publish(a=np.memmap(tmp_path / "file", "u1", "w+", shape=LARGE))
    reference = reference_client.connect(None, 5)
    in_use = gpudiff._core.Operand.reference("a", gpudiff.engine.sources.View(), reference, True)
    os.truncate(tmp_path / "file", LARGE // 2)
    with pytest.raises(gpudiff.Error, match="freed or resized"):
        gpudiff._core.Contents(in_use, gpudiff.engine.sources.Options()).reader(0).next()


def test_an_object_that_fails_in_its_own_way():
    class Broken:
        def __array__(self, *_, **__):
            raise KeyError("no such column")

    with pytest.raises(gpudiff.Error, match="Broken cannot be read: KeyError: 'no such column'"):
        gpudiff.compare(Broken(), 0)


def test_what_may_have_moved_is_not_guessed_while_python_is_busy():
    # The sum never lets go of Python's lock.
    code = "import gpudiff, os; gpudiff.publish(a=[1]); os.write(1, b'\\n'); sum(range(10**13))"
    with running(sys.executable, "-c", code), pytest.raises(gpudiff.Error, match="too busy"):
        for _ in range(100):
            gpudiff.compare("ref:a", 1, timeout=0.5)


def test_a_result_that_nobody_comes_for_is_released():
    results, called = [], threading.Event()

    def function():
        results.append(weakref.ref(result := np.zeros(1)))
        called.set()
        return result

    gpudiff.publish(f=function)
    reference_client.ask(reference_client.connect(None, 5), Call(name="f", arguments=(), seconds=0.5))
    assert called.is_set() and becomes_true(lambda: results[0]() is None)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("move", ["share_memory_()", "resize_(2 * LARGE)", "data = tensor.clone()"])
def test_a_tensor_whose_storage_moves(torch, tmp_path, device, move):
    tensor = torch.zeros(LARGE, device=device)
    gpudiff.publish(a=tensor)
    exec(f"tensor.{move}", {"tensor": tensor, "LARGE": LARGE})
    tensor.fill_(1)
    # From another process, as device memory is shared only with one.
    report = tools.run(sys.executable, "-m", "gpudiff", "compare", "ref:a", "1")
    assert report.startswith("MATCH") and f"{tensor.numel():,}" in report


def test_an_old_storage_is_not_kept(torch):
    old = np.zeros(4)
    alive, tensor = weakref.ref(old), torch.from_numpy(old)
    gpudiff.publish(a=tensor)
    assert gpudiff.compare("ref:a", 0).match
    tensor.data = torch.ones(4, dtype=torch.float64)
    del old
    gc.collect()
    assert becomes_true(lambda: alive() is None)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [0, 16])
def test_a_tensor_whose_storage_has_shrunk(torch, device, size):
    tensor = torch.ones(LARGE, dtype=torch.complex64, device=device)[4:].conj()
    gpudiff.publish(a=tensor)
    tensor.untyped_storage().resize_(size)
    for side in (tensor, "ref:a"):
        with pytest.raises(gpudiff.Error, match=f"storage has {size} bytes"):
            gpudiff.compare(side, 1)


@pytest.mark.filterwarnings("ignore")
def test_tensors_without_values_of_their_own(torch):
    from torch._subclasses import FakeTensorMode

    plain = torch.ones(4)
    refused = [
        FakeTensorMode().from_tensor(plain),
        torch.masked.masked_tensor(plain, plain > 0),
        torch._efficientzerotensor(4),
        torch._to_functional_tensor(plain),
        torch.nn.UninitializedParameter(),
    ]
    for tensor in refused:
        with pytest.raises(gpudiff.Error):
            gpudiff.compare(tensor, 1)
    with pytest.raises(gpudiff.Error):
        torch.vmap(lambda row: gpudiff.compare(row, 1))(torch.ones(2, 2))
    marked = type("Marked", (torch.Tensor,), {})
    assert all(gpudiff.compare(it, 1).match for it in (torch.nn.Parameter(plain), plain.as_subclass(marked)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("device", DEVICES)
def test_distributed_tensors(torch, device):
    import torch.distributed as dist
    from torch.distributed.tensor import DeviceMesh, DTensor, Partial, Replicate, Shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
    try:
        ones = torch.ones(4, device=device, requires_grad=True)
        both, alone = DeviceMesh(device, [0, 1]), DeviceMesh(device, [0])
        for mesh, placement in ((both, Replicate()), (alone, Shard(0))):
            assert gpudiff.compare(DTensor.from_local(ones, mesh, [placement]), np.ones(4)).match
        for placement in (Shard(0), Partial()):
            with pytest.raises(gpudiff.Error, match="full_tensor"):
                gpudiff.compare(DTensor.from_local(ones, both, [placement]), 1)
        with pytest.raises(gpudiff.Error, match="no part"):
            gpudiff.compare(DTensor.from_local(ones, DeviceMesh(device, [1]), [Replicate()]), 1)
    finally:
        dist.destroy_process_group()


JAX = """
import gpudiff, jax, numpy as np, pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
values, mesh = np.arange(8, dtype="f4"), Mesh(jax.devices(), "x")
for axes in (PartitionSpec("x"), PartitionSpec()):
    spread = jax.device_put(values, NamedSharding(mesh, axes))
    assert len(spread.devices()) == 2 and gpudiff.compare(spread, values).match
with pytest.raises(gpudiff.Error, match="traced"):
    jax.jit(lambda x: gpudiff.compare(x, 0))(values)
held = jax.numpy.ones(8) + 1
gpudiff.publish(a=held)
jax.jit(lambda x: x + 1, donate_argnums=0)(held)
with pytest.raises(gpudiff.Error, match="donated"):
    gpudiff.compare("ref:a", 2)
"""


def test_jax_arrays():
    pytest.importorskip("jaxlib")
    two_devices = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    tools.run(sys.executable, "-c", JAX, env=os.environ | two_devices)


JAX_RANK = """
import sys, gpudiff, jax, numpy as np, pytest
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec
jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1])
values, mesh = np.arange(8, dtype="f4"), Mesh(jax.devices(), "x")
whole, halved = (
    jax.make_array_from_callback((8,), NamedSharding(mesh, axes), values.__getitem__)
    for axes in (PartitionSpec(), PartitionSpec("x"))
)
assert gpudiff.compare(whole, values).match
with pytest.raises(gpudiff.Error, match="process_allgather.*addressable_data"):
    gpudiff.compare(halved, values)
assert gpudiff.compare(halved.addressable_data(0), values.reshape(2, 4)[int(sys.argv[2])]).match
assert gpudiff.compare(process_allgather(halved, tiled=True), values).match
"""


def test_a_jax_array_across_two_processes():
    pytest.importorskip("jaxlib")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda rank: tools.run(sys.executable, "-c", JAX_RANK, address, rank, env=environment), (0, 1)
            )
        )
