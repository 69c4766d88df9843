# What tools/quickstart and tools/check share: installing what is missing and
# configuring build/. They source this file.

set -euo pipefail
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

BUILD_PACKAGES=(
  ca-certificates ccache clang-22 cmake libclc-22 liblld-22-dev libmlir-22-dev
  libpolly-22-dev libxxhash-dev libzstd-dev lld-22 llvm-22-dev mlir-22-tools
  ninja-build nlohmann-json3-dev zlib1g-dev
)
TEST_PACKAGES=(
  clang-format-22 clang-tidy-22 git libamdhip64-dev libclang-rt-22-dev
  libgtest-dev llvm-22-tools python3-dev python3-venv
)

die() {
  echo "$0: $*" >&2
  exit 1
}

# install_packages NAME...: installs those Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs: $*"
    return
  fi
  local missing=() name sudo=()
  for name in "$@"; do
    dpkg-query -W -f '${Status}' "$name" 2>/dev/null |
      grep -q 'ok installed' || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "install these as root, then run this again"
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" ||
    die "apt-get failed; Debian 12 has LLVM 22 in the bookworm-security suite"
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
    -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS=-fuse-ld=lld \
    "$@" >build/configure.log 2>&1 || {
    cat build/configure.log >&2
    die "CMake failed"
  }
}

# More jobs than cores, which is what ninja would pick, only take more memory.
build() {
  ninja -C build -j "$(nproc)" "$@"
}
