#!/usr/bin/env bash
# Installs the system packages that Kiln's build and tests need, or says which are missing where it cannot.
# Any arguments are further packages.
set -euo pipefail

# Debian's name for each tool, and the command that shows its presence on any system.
declare -A tools=(
  [ccache]=ccache
  [clang-19]=clang++-19
  [clang-format-19]=clang-format-19
  [clang-tidy-19]=clang-tidy-19
  [cmake]=cmake
  [flatbuffers-compiler]=flatc
  [g++]=c++
  [git]=git
  [lld-19]=ld.lld-19
  [ninja-build]=ninja
  [openmpi-bin]=mpirun
  [pkgconf]=pkg-config
  [protobuf-compiler]=protoc
  [python3-venv]=python3
)
libraries=(
  libblas-dev
  libclang-rt-19-dev
  libcli11-dev
  libdlpack-dev
  libflatbuffers-dev
  libgmock-dev
  libgtest-dev
  libhdf5-dev
  libprotobuf-dev
  libxxhash-dev
  libzip-dev zipcmp zipmerge ziptool # libzip's CMake package refuses to load without its tools
  libzstd-dev
  llvm-19-dev
  nlohmann-json3-dev
  opencl-c-headers
  pocl-opencl-icd
  python3-dev
  zlib1g-dev
  "$@"
)

refuse() {
  printf '%s\n' "$@" >&2
  exit 1
}

install_with_apt() {
  local package missing=() as_root=()
  for package in "${!tools[@]}" "${libraries[@]}"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      refuse "error: packages are missing and there is no sudo. As root, run:" "  apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Libraries have no portable probe, so they are left to CMake, which names the one that it cannot find.
check_tools() {
  local tool missing=()
  for tool in "${tools[@]}"; do
    command -v "$tool" >/dev/null || missing+=("$tool")
  done
  ((${#missing[@]} == 0)) ||
    refuse "error: these commands are missing, and there is no apt-get to install them:" "  ${missing[*]}" \
      "Kiln also needs your system's equivalents of these Debian packages:" "  ${libraries[*]}"
}

if command -v apt-get >/dev/null; then
  install_with_apt
else
  check_tools
fi
