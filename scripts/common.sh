# What the scripts share. Each step does nothing, and needs no network, when its result is already there.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
python=$PWD/.venv/bin/python

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

has() { command -v "$1" >/dev/null; }
has_header() { has g++ && g++ -E -x c++ -include "$1" /dev/null >/dev/null 2>&1; }
has_toolkit() { nvcc --version &>/dev/null || "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" --version &>/dev/null; }

apt_install() {
  (($#)) || return 0
  has apt-get || { echo "Install these, or their equivalents, and try again: $*" >&2 && exit 1; }
  echo "Installing system packages: $*"
  as_root apt-get update -qq
  local package available=()
  for package; do
    # Older releases keep cppzmq inside libzmq3-dev.
    [[ $package == cppzmq-dev ]] && ! apt-cache show "$package" >/dev/null 2>&1 || available+=("$package")
  done
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${available[@]}" >/dev/null
}

# Prints those of the requirements that an interpreter lacks.
missing_in() {
  "$1" - "${@:2}" <<'PYTHON'
import importlib.metadata, sys
for requirement in sys.argv[1:]:
    name, _, wanted = requirement.partition("==")
    try:
        found = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        found = None
    if found is None or wanted not in ("", found):
        print(requirement)
PYTHON
}

pip_install() {
  local missing
  missing=$(missing_in "$python" "$@")
  [[ -n $missing ]] || return 0
  if [[ -z $(missing_in python3 "$@") ]]; then
    # The surrounding Python has them all, and perhaps CuPy or PyTorch too: use its packages.
    python3 -c 'import site; print(*site.getsitepackages(), sep="\n")' \
      >"$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/surrounding.pth"
    missing=$(missing_in "$python" "$@")
    [[ -n $missing ]] || return 0
  fi
  echo "Installing Python packages:" $missing
  "$python" -m pip install --quiet --disable-pip-version-check --retries 2 $missing
}

# Makes .venv, with what the build needs and the requirements that are given.
prepare_build() {
  [[ -x $python ]] || python3 -m venv .venv
  local requirements=(scikit-build-core pybind11 "$@")
  has cmake || requirements+=(cmake)
  has ninja || requirements+=(ninja)
  if ! has_toolkit; then
    echo "There is no CUDA toolkit, so the build leaves out the GPU kernels. Comparisons will run on the CPU."
    requirements+=(nvidia-cuda-runtime-cu12)
  fi
  pip_install "${requirements[@]}"
}
