# What tools/quickstart, tools/check and tools/release share: installing what is
# missing and configuring build/. They source this file.

set -euo pipefail
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

BUILD_PACKAGES=(
  ca-certificates ccache clang-22 cmake liblld-22-dev libmlir-22-dev
  libpolly-22-dev libxxhash-dev libzstd-dev lld-22 llvm-22-dev mlir-22-tools
  ninja-build nlohmann-json3-dev zlib1g-dev
)
TEST_PACKAGES=(
  clang-format-22 clang-tidy-22 git libamdhip64-dev libclang-rt-22-dev
  libclc-22 libgtest-dev llvm-22-tools python3-dev python3-venv
)

die() {
  echo "$0: $*" >&2
  exit 1
}

# as_root COMMAND...
as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null && sudo "$@"
  fi
}

# install_packages NAME...: installs those Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs: $*"
    return
  fi
  local missing=() name
  for name in "$@"; do
    dpkg-query -W -f '${Status}' "$name" 2>/dev/null |
      grep -q 'ok installed' || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq &&
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --no-install-recommends "${missing[@]}" ||
    die "apt-get failed. It needs root, and on Debian 12 the bookworm-security suite"
}

# Whether LLVM 22 is installed, or apt can install it.
system_has_llvm() {
  [[ -d /usr/lib/llvm-22/lib/cmake/mlir ]] || {
    command -v apt-get && as_root apt-get update -qq &&
      apt-get install --simulate "${BUILD_PACKAGES[@]}"
  } >/dev/null
}

# What configure tells CMake of the compilers.
toolchain=(
  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS=-fuse-ld=lld
)

# install_toolchain [NAME...]: installs the system's LLVM 22, with the further
# Debian packages NAME, or else conda-forge's. MLIR_FUSE_TOOLCHAIN overrides the
# choice.
install_toolchain() {
  local kind=${MLIR_FUSE_TOOLCHAIN:-} prefix
  if [[ -z $kind ]]; then
    kind=conda
    # A build keeps the toolchain that it began with.
    if ! grep -qs x86_64-conda build/CMakeCache.txt && system_has_llvm 2>/dev/null; then
      kind=system
    fi
  fi
  case $kind in
  system) install_packages "${BUILD_PACKAGES[@]}" "$@" ;;
  conda)
    prefix=$(tools/conda-toolchain)
    PATH=$prefix/bin:$PATH
    toolchain=(-C lib/cmake/CondaToolchain.cmake)
    ;;
  *) die "expected MLIR_FUSE_TOOLCHAIN to be system or conda, got $kind" ;;
  esac
}

# Makes build/venv hold test/requirements.txt, and puts it first on the PATH.
use_python_environment() {
  local venv=$PWD/build/venv
  if ! cmp -s test/requirements.txt "$venv/requirements.txt"; then
    echo "Installing with pip, into build/venv:" $(grep -v '^#' test/requirements.txt)
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check \
      --requirement test/requirements.txt
    cp test/requirements.txt "$venv"
  fi
  export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
}

# ccache needs these in order to cache what uses a precompiled header.
export CCACHE_DEPEND=1
export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,pch_defines,time_macros

# configure CMAKE_ARGUMENT...: prints CMake's output only if it fails.
configure() {
  mkdir -p build
  cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" "${toolchain[@]}" \
    "$@" >build/configure.log 2>&1 || {
    cat build/configure.log >&2
    die "CMake failed"
  }
}

# More jobs than cores, which is what ninja would pick, only take more memory.
build() {
  ninja -C build -j "$(nproc)" "$@"
}
