"""Copies the licence texts of the work that a wheel bundles from this machine into the unpacked wheel.

Usage: notices.py UNPACKED_WHEEL BUILD_DIR. The exit status is 1 if a text was not found; each is named.
"""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

DOCS = Path("/usr/share/doc")
COMMON = Path("/usr/share/common-licenses")


def read(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def output_of(*command: str) -> str:
    found = shutil.which(command[0])
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout if found else ""


def package_notice(pattern: str) -> str:
    """That of the Debian package which owns a file."""
    package = re.match(r"[^:,\s]*", output_of("dpkg", "-S", pattern))
    return read(DOCS / package[0] / "copyright") if package and package[0] else ""


def first_with(phrase: str, texts: Iterable[str]) -> str:
    return next((text for text in texts if phrase.lower() in text.lower()), "")


def pybind11() -> str:
    files = importlib.metadata.files("pybind11") or []
    return "".join(file.read_text() for file in files if file.name == "LICENSE")


def libstdcxx(build: Path) -> str:
    compiler = re.findall(r"^CMAKE_CXX_COMPILER:\w+=(.*)", read(build / "CMakeCache.txt"), re.M)[0]
    archive = Path(output_of(compiler, "-print-file-name=libstdc++.a").strip()).resolve()
    return first_with("GCC Runtime Library Exception", [package_notice(str(archive))])


def kernel_headers(build: Path) -> list[Path]:
    """Empty if the build had no CUDA compiler."""
    words = re.findall(r"(?:\\ |\S)+", read(build / "native" / "kernels.fatbin.d"))
    return [Path(word.replace("\\ ", " ")) for word in words if word.startswith("/")]


def cuda_runtime(headers: list[Path]) -> str:
    include = next(header for header in headers if header.name == "cuda_runtime.h").parent.resolve()
    toolkit = include.parents[2] if include.parents[1].name == "targets" else include.parent
    # From PyPI, the toolkit is site-packages/nvidia/cuN, or was moved with its dist-info folders.
    of_pip = [
        path
        for folder in (toolkit.parent.parent, toolkit / "dist-info")
        for path in folder.glob("nvidia_cuda_runtime*/**/License.txt")
    ]
    texts = map(read, [toolkit / "EULA.txt", toolkit / "LICENSE", *of_pip])
    return first_with("License Agreement", [*texts, package_notice("*/libcudart_static.a")])


def cccl(headers: list[Path]) -> str:
    """The toolkit has no licence file for CCCL. Each header starts with its own notice, CUB's in full."""
    own = [header for header in headers if re.search(r"/(include|cccl)/(cub|cuda|thrust|nv)/", str(header))]
    comments = (re.match(r"\s*(/\*.*?\*/|(//[^\n]*\n)+)", read(header), re.S) for header in own)
    notices = dict.fromkeys(found[1].strip() for found in comments if found and "Copyright" in found[1])
    apache = read(COMMON / "Apache-2.0")
    if not (apache and first_with("Redistributions in binary form", notices)):
        return ""
    return "\n\n".join([*notices, apache, llvm_exception()])


def llvm_exception() -> str:
    """It only waives conditions of the Apache licence, so a wheel may do without it."""
    texts = map(read, DOCS.glob("libllvm*/copyright"))
    found = re.search(
        r"-+ LLVM Exceptions to the .*?respect to the Combined\s+Software\.\n", "".join(texts), re.S
    )
    return found[0] if found else ""


def bundled(tree: Path, build: Path) -> dict[str, Callable[[], str]]:
    """Each work in the wheel, and what finds its text."""
    libraries = [re.sub(r"-[0-9a-f]{8}", "", path.name) for path in tree.glob("gpudiff.libs/*")]
    works: dict[str, Callable[[], str]] = {
        **{name.partition(".so")[0]: partial(package_notice, f"*/{name}") for name in libraries},
        "cppzmq": partial(package_notice, "*/include/zmq_addon.hpp"),
        "nlohmann-json": partial(package_notice, "*/include/nlohmann/json.hpp"),
        "pybind11": pybind11,
        "libstdc++": partial(libstdcxx, build),
    }
    if headers := kernel_headers(build):
        works |= {"cccl": partial(cccl, headers), "cuda-runtime": partial(cuda_runtime, headers)}
    return works


def main(tree: Path, build: Path) -> int:
    folder = next(tree.glob("*.dist-info")) / "licenses" / "bundled"
    folder.mkdir(parents=True, exist_ok=True)
    texts = {name: find() for name, find in bundled(tree, build).items()}
    for name, text in texts.items():
        if not text:
            print(f"wheel: this machine has no licence text for {name}.", file=sys.stderr)
            continue
        (folder / name).write_text(text)
        # Debian's notices point to the well-known licences, rather than repeat them.
        for common in re.findall(rf"{COMMON}/([\w.-]*\w)", text):
            if (COMMON / common).is_file():
                shutil.copy(COMMON / common, folder)
    return 0 if all(texts.values()) else 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
