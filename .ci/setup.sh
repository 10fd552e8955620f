# Sourced by examples/run, test/run and .ci/run: installs what the build lacks, and configures it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${EIGENLIFT_BUILD_DIR:-$root/build}

# One job a core, but no more than there are 2 GiB of memory for.
jobs=$(awk -v cores="$(nproc)" '/^MemTotal/ { most = int($2 / 2097152); print (most < 1 ? 1 : most < cores ? most : cores) }' /proc/meminfo)

has() { command -v "$1" >/dev/null; }
has_gpu() { nvidia-smi -L >/dev/null 2>&1; }
has_header() { echo "#include <$1>" | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1; }

# Installs Debian or Ubuntu packages, or names them and stops.
install_packages() {
  (($# > 0)) || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing missing packages: $*"
  if has apt-get && { "${apt[@]}" update || true; } && "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null; then
    return 0
  fi
  echo "Could not install them. Install these Debian packages, or your system's equivalents, and run this again: $*" >&2
  exit 1
}

install_build_tools() {
  local missing=()
  has "${CXX:-c++}" || missing+=(g++)
  has cmake || missing+=(cmake)
  has make || missing+=(make)
  # With a prefix path the user has libraries of their own, and CMake names any that it cannot find.
  if [[ -z ${CMAKE_PREFIX_PATH:-} ]] || ((${#missing[@]} > 0)); then
    has_header eigen3/signature_of_eigen3_matrix_library || missing+=(libeigen3-dev)
    compgen -G "/usr/lib*/libboost_unit_test_framework.a" >/dev/null ||
      compgen -G "/usr/*/*/libboost_unit_test_framework.a" >/dev/null || missing+=(libboost-test-dev)
    compgen -G "/usr/lib*/libopenblas.so.0" >/dev/null ||
      compgen -G "/usr/lib/*/libopenblas.so.0" >/dev/null || missing+=(libopenblas0)
    has_header png.h || missing+=(libpng-dev)
    has_header csv.h || missing+=(libcsv-dev)
  fi
  install_packages "${missing[@]}"
}

speed_up_builds() {
  # With no GPU here, the kernels are compiled for one architecture only.
  has_gpu || export CUDAARCHS=${CUDAARCHS:-90}
  if has ccache; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache; fi
}

configure() {
  speed_up_builds
  cmake -S "$root" -B "$build" --log-level=WARNING -DEIGENLIFT_BUILD_TESTS=ON -DEIGENLIFT_BUILD_EXAMPLES=ON "$@"
}
