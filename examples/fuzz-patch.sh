#!/usr/bin/env bash
# A CI job that fuzzes what a branch changes, and fails if that has a fault or did not run.
#
#   fuzz-patch.sh BASE PROGRAM [OPTIONS] [-- ARGS]
#   fuzz-patch.sh origin/main tools/convert -V 5m -i tests/seeds -- @@
#
# Run it at the top of a clean checkout that has BASE's history. Adapt `build` to your project.
set -euo pipefail
base=$(git merge-base "$1" HEAD) program=$2
shift 2

build() { make -C "$1" CC=leofuzz-cc CXX=leofuzz-c++; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git diff "$base" HEAD >"$work/change.diff"
[[ -s $work/change.diff ]] || exit 0
mkdir "$work/old"
git archive "$base" | tar -x -C "$work/old"
build "$work/old"
build .

status=0
leofuzz patch "$program.bc" --diff "$work/change.diff" --before "$work/old/$program.bc" "$@" ||
  status=$?
if ((status <= 1 || status == 4)); then
  leofuzz report # keep leofuzz-out/report.html and leofuzz-out/findings as artefacts
  cat leofuzz-out/summary.md >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
fi
exit "$status"
