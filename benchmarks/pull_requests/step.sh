#!/usr/bin/env bash
# step.sh PROJECT STEP: runs one function of scripts/PROJECT.sh, at the top of the project's tree.
#
#   seeds      fills $OUT/HARNESS, from the authors' release, which has no fix's regression test
#   configure  what it leaves is committed, which spares each build the time
#   build      keeps OSS-Fuzz's contract
set -eu

# A copy's times would have make configure it again.
make_configured() {
  find . -type f -exec touch -d 2020-01-01 {} +
  make CC="$CC" CFLAGS="$CFLAGS" "$@"
}

source "$(dirname "$0")/scripts/$1.sh"
touch "$WORK/started"
"$2"
touch "$WORK/ended"
