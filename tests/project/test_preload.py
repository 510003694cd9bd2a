"""The preloaded library against the installed cuda.h, and its table against the plugin's description."""

import ctypes
import importlib.util
import re

from gpudiff.cli.initfiles import loader
from support import tools

NATIVE = tools.ROOT / "native"
# Names that suggest allocating, freeing, capturing, or making or ending a context.
SUSPECT = re.compile(
    r"Alloc|Free|[Cc]apture|Ctx.*(Create|Destroy|Attach|Detach|Retain|Release|Reset|From)"
    r"|cuMem.*([Rr]egister|[Mm]ap)"
    r"|Mem.*(Create|Destroy|Release|Import|Open|Close|Reserve|Trim)|(Open|Close)Mem|ExternalMemory|GetMapped"
    r"|Array.*(Create|Destroy)|Graphics.*[Mm]ap|GraphAddNode"
)
# Why each of the others needs no hook. A key is a pattern for whole symbols, without _ptsz.
HARMLESS = {
    r"cuMem(Alloc|AllocPitch|AllocHost|Free)|cuCtxCreate": "the 32-bit forms, from before CUDA 3.2",
    r"cu\w*Get(CaptureInfo|Params|Allocation\w*)(_v\d)?|cuStreamIsCapturing": "only asks",
    r"cuStreamUpdateCaptureDependencies(_v2)?|cuThreadExchangeStreamCaptureMode": "no capture begins or ends",
    r"cuDevicePrimaryCtxRetain": "the driver is asked which primary contexts are active",
    r"cuGreenCtx(Create|StreamCreate)|cuCtxFromGreenCtx": "a wait for the primary context covers a green one",
    r"cuCtxResetPersistingL2Cache": "ends nothing",
    r"cuMem(Create|Release|Address(Reserve|Free)|RetainAllocationHandle|ImportFromShareableHandle)": (
        "has an address with memory behind it only between cuMemMap and cuMemUnmap"
    ),
    r"cuMemPool(Create|Destroy|TrimTo|ImportFromShareableHandle)|cuDeviceGraphMemTrim": (
        "leaves live allocations as they are"
    ),
    r"cu(Mipmapped)?Array(3D)?(Create|Destroy)(_v2)?|cuMemMapArrayAsync|cu\w*GetMapped\w*Array": (
        "a CUDA array has no address"
    ),
    r"cuIpc(Open|Close)MemHandle(_v2)?|cuMemPoolImportPointer|cu(Import|Destroy)ExternalMemory"
    r"|cuExternalMemoryGetMappedBuffer|cuGraphics\w*(Map|Unmap)\w*|cuGraphAdd(MemAlloc|MemFree|)Node(_v2)?": (
        "has no row, so the driver is asked about its address at the stop"
    ),
}


def declared_functions():
    """Every version of every function, with and without a default stream for each thread."""
    header = tools.cuda_include() / "cuda.h"
    modes = [[], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"], ["-D__CUDA_API_VERSION_INTERNAL"]]
    text = "".join(tools.run(tools.CXX, "-x", "c++", "-E", "-P", *mode, header) for mode in modes)
    return set(re.findall(r"\bCUresult\s+(cu\w+)\s*\(", text))


def hooked_functions():
    return set(
        re.findall(r" T (cu\w+)", tools.run("nm", "-D", loader().parent / "lib" / "libgpudiff_preload.so"))
    )


def is_harmless(symbol):
    return any(re.fullmatch(pattern, symbol.removesuffix("_ptsz")) for pattern in HARMLESS)


def test_each_entry_point_that_matters_is_hooked_or_harmless():
    suspects = set(filter(SUSPECT.search, declared_functions()))
    assert {"cuMemAlloc_v2", "cuStreamEndCapture_ptsz", "cuCtxCreate_v3"} <= suspects
    assert sorted(name for name in suspects - hooked_functions() if not is_harmless(name)) == []


def test_each_version_that_the_runtime_can_ask_for_has_a_row():
    """cuGetProcAddress replaces only a version that it knows, so a new one would pass unseen."""
    source = "".join(path.read_text() for path in (NATIVE / "inferior" / "preload").glob("*.cpp"))
    rows = {(name, int(since)) for name, since in re.findall(r'"(cu\w+)",[\s\\]*(\d+)', source)}
    typedefs = (tools.cuda_include() / "cudaTypedefs.h").read_text()
    offered = {(name, int(since)) for name, since in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d{4,})", typedefs)}
    hooked = {name for name, _ in rows if SUSPECT.search(name)}
    assert ("cuCtxCreate", 11040) in offered & rows
    assert sorted(it for it in offered - rows if it[0] in hooked and it[1] >= 3020) == []


def test_the_table_has_one_layout(tmp_path):
    spec = importlib.util.spec_from_file_location("layout", loader().parent / "program" / "table_layout.py")
    layout = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(layout)
    facts = {"GPUDIFF_TABLE_VERSION": layout.VERSION}
    structures = {
        "gpudiff_row": [layout.RowLayout],
        "gpudiff_table": [layout.HeaderLayout, layout.TableLayout],
    }
    for name, parts in structures.items():
        facts[f"sizeof({name})"] = ctypes.sizeof(parts[-1])
        for field in (field for part in parts for field, _ in part._fields_):
            facts[f"offsetof({name}, {field})"] = getattr(parts[-1], field).offset
            facts[f"sizeof({name}::{field})"] = getattr(parts[-1], field).size
    for names in (layout.KINDS, layout.STATES):
        facts |= {f"GPUDIFF_{name.upper()}": number for number, name in enumerate(names)}
    facts |= {f"gpudiff_bucket({bits}, {1 << 40})": layout.bucket(bits, 1 << 40) for bits in (0, 21, 63)}
    facts[f'strcmp("/memfd:" GPUDIFF_TABLE_NAME, "{layout.MAPPING_NAME}")'] = 0

    lines = [f'printf("%ld\\n", (long) {fact});' for fact in facts]
    headers = ["<cstddef>", "<cstdio>", "<cstring>", '"inferior/preload/table.h"']
    source = "".join(f"#include {header}\n" for header in headers) + f"int main() {{ {' '.join(lines)} }}"
    tools.run(tools.CXX, "-x", "c++", f"-I{NATIVE}", "-", "-o", tmp_path / "facts", input=source)
    assert dict(zip(facts, map(int, tools.run(tmp_path / "facts").split()), strict=True)) == facts
