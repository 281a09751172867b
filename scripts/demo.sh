#!/usr/bin/env bash
# Fuzzes examples/pix.c in build/demo, from nothing, with the commands that a user would type.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH

readonly FOLDER=build/demo
readonly GUARD=2m # it takes seconds; this only keeps a broken build from running for ever

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

clang=$(python -c '
import sys
from leofuzz._errors import LeoFuzzError
from leofuzz._toolchain import llvm
try:
    print(llvm.choose(None).tool("clang"))
except LeoFuzzError as error:
    sys.exit(f"leofuzz: {error}")
')

rm -rf $FOLDER
mkdir -p $FOLDER
show "$clang" -g -c -emit-llvm examples/pix.c -o $FOLDER/pix.bc
show leofuzz static $FOLDER/pix.bc --targets examples/targets.txt -o $FOLDER/build
show leofuzz fuzz $FOLDER/build -i examples/seeds -o $FOLDER/out -V $GUARD -- @@

leofuzz status $FOLDER/out --json | python -c '
import json, sys
left = [t["target"] for t in json.load(sys.stdin)["targets"] if t["state"] != "triggered"]
if left:
    sys.exit("The demo failed; please report it. Not triggered: " + ", ".join(left))
'

cat <<END

Every target has an input that crashes there. To see one crash, with no LeoFuzz involved:

    $FOLDER/out/findings/0001/reproduce.sh

For your own program, \`. .venv/bin/activate\` puts leofuzz on the PATH.
END
