#!/usr/bin/env bash
# Installs the system packages that a job lacks, and does nothing if it lacks none.
#
#   packages.sh run|test|lint
#
# It looks for the tools and not for their packages, so it also passes on a system without apt.
set -euo pipefail
shopt -s nullglob

readonly OLDEST_LLVM=14 PREFERRED_LLVM=19 # as in leofuzz/_toolchain/llvm.py
readonly NEWEST_LLVM=22
missing=()

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

finds_header() { # COMPILER LANGUAGE HEADER [FLAG...]
  "$1" -E -x "$2" -include "$3" "${@:4}" /dev/null &>/dev/null
}

# The same parts as Toolchain.missing asks for; Python may not be there yet to ask it.
is_complete() { # LLVM_CONFIG
  local bin tool library
  bin=$("$1" --bindir)
  for tool in clang clang++ opt llvm-{ar,as,dis,link,nm,objcopy,symbolizer}; do
    [[ -x $bin/$tool ]] || return 1
  done
  [[ -f $("$1" --includedir)/llvm/Passes/PassBuilder.h ]] || return 1
  for library in libclang_rt.asan-x86_64.so libclang_rt.asan.so; do
    [[ -f $("$bin/clang" -print-file-name="$library") ]] && return 0
  done
  return 1
}

# Prints the llvm-config of a complete LLVM whose major version is in the range.
find_llvm() { # OLDEST [NEWEST]
  local config major
  for config in $(compgen -c llvm-config) /usr/lib/llvm*/bin/llvm-config; do
    major=$("$config" --version 2>/dev/null) || continue
    major=${major%%.*}
    if [[ $major =~ ^[0-9]+$ ]] && ((major >= $1 && major <= ${2:-major})) &&
      is_complete "$config"; then
      echo "$config"
      return 0
    fi
  done
  return 1
}

need_llvm() { # MAJOR_TO_INSTALL OLDEST [NEWEST]
  local config
  if config=$(find_llvm "${@:2}"); then
    finds_header "$("$config" --bindir)/clang++" c++ cstddef || missing+=(g++)
  else
    missing+=("clang-$1" "llvm-$1-dev" "libclang-rt-$1-dev") # clang brings libstdc++'s headers
  fi
}

need_exact_llvm() { need_llvm "$1" "$1" "$1"; }

need_libcxx() { # MAJOR
  local config
  config=$(find_llvm "$1" "$1") &&
    finds_header "$("$config" --bindir)/clang++" c++ cxxabi.h -stdlib=libc++ ||
    missing+=("libc++-$1-dev" "libc++abi-$1-dev")
}

need_command() { has "$1" || missing+=("${2:-$1}"); }

need_basics() {
  finds_header cc c stdio.h || missing+=(gcc libc6-dev)
  if [[ -z ${PYTHON:-} ]]; then
    python3 -c 'import ensurepip, venv' &>/dev/null || missing+=(python3-venv)
  fi
  if has apt-get && [[ ! -s /etc/ssl/certs/ca-certificates.crt ]]; then
    missing+=(ca-certificates)
  fi
}

find_missing() { # JOB
  missing=()
  need_basics
  case $1 in
    run) [[ -n ${LEOFUZZ_LLVM_CONFIG:-} ]] || need_llvm $PREFERRED_LLVM $OLDEST_LLVM ;;
    test)
      need_exact_llvm $PREFERRED_LLVM
      need_exact_llvm $OLDEST_LLVM
      need_exact_llvm $NEWEST_LLVM
      need_libcxx $PREFERRED_LLVM
      need_command gcc
      need_command git
      need_command make
      need_command patch
      need_command xz xz-utils
      need_command autoreconf autoconf
      need_command automake
      need_command libtoolize libtool
      need_command cmake
      need_command meson
      need_command ninja ninja-build
      need_command ld.lld-$PREFERRED_LLVM lld-$PREFERRED_LLVM
      need_command dot graphviz
      need_command chromium
      need_command afl-fuzz afl++
      need_command gnuplot gnuplot-nox
      ;;
    lint)
      need_exact_llvm $PREFERRED_LLVM
      need_exact_llvm $OLDEST_LLVM
      need_command clang-format-$PREFERRED_LLVM
      need_command clang-tidy-$PREFERRED_LLVM
      ;;
    *) fail "usage: $0 run|test|lint" ;;
  esac
}

install_missing() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
  local by_hand="    apt-get update; apt-get install ${missing[*]}"
  echo "Missing: ${missing[*]}"
  has apt-get || fail "There is no apt-get here, and those are Debian's names." \
    "Install the same with this system's package manager, then run make again."
  if ((EUID == 0)); then
    echo "Installing them with apt-get."
  else
    has sudo || fail "There is no sudo here. Run this as root, then run make again:" "$by_hand"
    echo "Installing them with sudo apt-get."
    local sudo=(sudo)
    [[ -z ${CI:-} ]] || sudo+=(--non-interactive)
    "${sudo[@]}" true || fail "sudo refused. Run this as root, then run make again:" "$by_hand"
    apt=("${sudo[@]}" "${apt[@]}")
  fi
  "${apt[@]}" update </dev/null ||
    echo "apt-get update failed for a source. Going on, as the others may have the packages."
  "${apt[@]}" install --yes --no-remove --no-install-recommends "${missing[@]}" </dev/null ||
    fail "apt-get could not install ${missing[*]}; its reason is above." \
      "Debian 12 has them all. Mend apt's sources or install them another way, then run make again."
}

[[ $(uname -sm) == "Linux x86_64" ]] || fail "LeoFuzz runs on x86-64 Linux only."
find_missing "${1:-}"
if ((${#missing[@]})); then
  install_missing
  find_missing "$1"
  ((${#missing[@]} == 0)) || fail "Installed, but still not working: ${missing[*]}" \
    "Check that PATH has /usr/bin with no broken copy before it, or reinstall those packages."
fi
