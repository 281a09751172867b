#!/usr/bin/env bash
# Runs every linter, even after one fails. Programs that exist to be fuzzed are left out.
set -euo pipefail
shopt -s globstar nullglob
cd "$(dirname "$0")/.."

readonly WARNINGS=(-Wall -Wextra -Werror)
readonly C_FLAGS=(-std=gnu11 -D_GNU_SOURCE -Iafl_core/include "${WARNINGS[@]}")
readonly TIDY=(clang-tidy-19 --quiet --config-file=.clang-tidy)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() { # NAME COMMAND...
  echo "lint: $1"
  "${@:2}" 2>&1 | sed -E '/^[0-9]+ warnings? generated\.$/d; /^\[[0-9/]+\] Processing file/d' ||
    echo "lint failed: $1" >>"$scratch/failed"
}

# Optimised and to an object, since gcc finds some faults only then.
compile_each() { # COMPILER FILE...
  local file status=0
  for file in "${@:2}"; do
    "$1" "${C_FLAGS[@]}" -Iafl_core/engine -O2 -c "$file" -o "$scratch/unit.o" || status=1
  done
  return $status
}

lint_python() {
  check "ruff check" .venv/bin/ruff check --quiet
  check "ruff format" .venv/bin/ruff format --quiet --check
  check mypy .venv/bin/python -m mypy --no-error-summary
}

lint_engine() {
  local compiler sources=(afl_core/{engine,mutation,supervisor,view}/**/*.c)
  sources+=({tests/engine,benchmarks/headline}/*.c)
  for compiler in cc clang-19; do
    check "engine, $compiler" compile_each $compiler "${sources[@]}"
  done
  check "engine, clang-tidy" "${TIDY[@]}" "${sources[@]}" -- "${C_FLAGS[@]}" -Iafl_core/engine
}

lint_runtime() {
  local variant sources=(afl_core/{runtime,interceptors,conditions}/**/*.c)
  for variant in LF_SANITIZER={1,0}; do
    local flags=("${C_FLAGS[@]}" -fno-builtin "-D$variant" -DLF_REPORTS=1)
    check "runtime, $variant, clang-19" clang-19 "${flags[@]}" -fsyntax-only "${sources[@]}"
    check "runtime, $variant, clang-tidy" "${TIDY[@]}" "${sources[@]}" -- "${flags[@]}"
  done
}

lint_other_c() {
  local sources=(qsym_bridge/runtime/*.c afl_core/{harness,leaks,loader,observer,uninitialised}/*.c)
  sources+=(benchmarks/*.c leofuzz/{_campaign,_jobs/repro}/*.c)
  local flags=("${C_FLAGS[@]}" -fno-builtin)
  check "other C, clang-19" clang-19 "${flags[@]}" -fsyntax-only "${sources[@]}"
  check "other C, clang-tidy" "${TIDY[@]}" "${sources[@]}" -- "${flags[@]}"
}

# One unit, as LeoFuzz compiles it. The analyzer looks only at a main file's functions, unless that
# file is named UnifiedSource*, when it takes in the sources that the file includes.
lint_plugin() { # FOLDER
  local major flags unit=$scratch/UnifiedSource.cpp
  printf '#include "%s" // NOLINT(bugprone-suspicious-include)\n' "$1"/*.cpp >"$unit"
  for major in 14 19; do
    flags=(-std=c++17 -fno-exceptions -DNDEBUG -iquote . -iquote qsym_bridge/runtime "${WARNINGS[@]}")
    flags+=(-iquote afl_core/observer -isystem "$(llvm-config-$major --includedir)")
    flags+=(-U__DEPRECATED) # or clang 19 faults libstdc++ 12 for a call inside its own stable_sort
    check "$1, clang++-$major" clang++-$major "${flags[@]}" -fsyntax-only "$unit"
  done
  # Following paths into LLVM's inline functions takes minutes, and ends in false reports.
  flags+=(-Xclang -analyzer-config -Xclang mode=shallow)
  check "$1, clang-tidy" "${TIDY[@]}" "$unit" -- "${flags[@]}"
}

# Each folder of sources is a plugin of its own.
lint_pass() {
  local folder
  for folder in $(dirname llvm_pass/**/*.cpp | sort -u); do
    lint_plugin "$folder"
  done
}

lint_pass >"$scratch/pass.log" & # it takes as long as the rest
lint_python
check clang-format clang-format-19 --dry-run -Werror \
  afl_core/**/*.[ch] llvm_pass/**/*.{cpp,h} qsym_bridge/runtime/*.[ch] tests/engine/*.[ch] \
  benchmarks/{,headline/}*.c leofuzz/_jobs/repro/*.c
lint_engine
lint_runtime
lint_other_c
wait $!
cat "$scratch/pass.log"

if [[ -s $scratch/failed ]]; then
  cat "$scratch/failed" >&2
  exit 1
fi
echo "lint: all clean"
