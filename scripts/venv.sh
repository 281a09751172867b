#!/usr/bin/env bash
# Keeps an editable install of this checkout in .venv, and does nothing if it is up to date.
#
#   venv.sh [dev]      dev adds the test and lint tools
set -euo pipefail
cd "$(dirname "$0")/.."

readonly STAMP=.venv/leofuzz-installed
python=${PYTHON:-python3}
extra=${1:-}

# An editable install still copies the native sources, and records each module's path. Contents
# are compared and not times, which would miss a deleted file or a moved checkout.
fingerprint() {
  {
    pwd -P
    find leofuzz qsym_bridge -name '*.py'
    find pyproject.toml CMakeLists.txt afl_core llvm_pass -type f -exec sha256sum {} +
  } | LC_ALL=C sort | sha256sum | cut -d ' ' -f 1
}

create() {
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "LeoFuzz needs Python 3.11 or newer, and $python is not that." >&2
    echo "Name one that is, as in: make demo PYTHON=python3.11" >&2
    exit 1
  fi
  echo "Creating .venv"
  "$python" -m venv --clear .venv
}

wanted=$(fingerprint)
installed=$(cat $STAMP 2>/dev/null || true)
if [[ -x .venv/bin/python && ($installed == "$wanted $extra" || $installed == "$wanted dev") ]]; then
  exit 0
fi

.venv/bin/pip --version &>/dev/null || create # also fails if the checkout has moved
echo "Installing LeoFuzz${extra:+ and its test and lint tools} into .venv"
rm -f $STAMP
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${extra:+[$extra]}"
echo "$wanted $extra" >$STAMP
