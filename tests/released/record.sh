#!/usr/bin/env bash
# Installs a release from git, and has it write folders.tar.xz and interface.json anew.
#
#   record.sh [--keep]      --keep leaves the real folders, with their executables, in place
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

readonly RELEASE=8e8dd88
readonly WORK=/tmp/leofuzz-release # it shows in the records, so it names no user or machine

mkdir $WORK
[[ ${1:-} == --keep ]] || trap 'rm -rf $WORK' EXIT
mkdir $WORK/source $WORK/project
git -C "$here/../.." archive $RELEASE | tar -x -C $WORK/source
python3 -m venv $WORK/venv
$WORK/venv/bin/pip install --quiet --disable-pip-version-check $WORK/source

cp "$here"/{record,released_support}.py $WORK
cp "$here/commands.c" $WORK/project
cd $WORK/project
PATH=$WORK/venv/bin:$PATH LEOFUZZ_LLVM_CONFIG=llvm-config-19 DESTINATION=$here python ../record.py
