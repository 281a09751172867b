"""A small project in git, with two harnesses, a tool, and an OSS-Fuzz build script."""

import subprocess

LIBRARY = """\
#include <stdint.h>
#include <string.h>
int fill(const uint8_t *data, size_t size) {
  char buffer[8] = "";
  if (size < 2 || data[0] != 'F')
    return 0;
  if (data[1] > 8)
    return -1;
  memset(buffer, 1, data[1]);
  return buffer[0];
}
int count(const uint8_t *data, size_t size) {
  return size > 0 && data[0] == 'N';
}
int unused(int number) {
  return number + 1;
}
"""
GUARD = "  if (data[1] > 8)\n    return -1;\n"
HARNESS = """\
#include <stddef.h>
#include <stdint.h>
int NAME(const uint8_t *, size_t);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { NAME(data, size); return 0; }
"""
# As such scripts are: it is not executable, and it moves its programs and deletes the rest.
SCRIPT = """\
#/bin/bash -eu
$CC $CFLAGS -c $SRC/proj/lib.c -o lib.o
engine=$LIB_FUZZING_ENGINE
for name in count fill; do
  $CC $CFLAGS $engine $SRC/$name.c lib.o -o $WORK/fuzzer
  engine=-lFuzzingEngine
  strip $WORK/fuzzer
  mv $WORK/fuzzer $OUT/${name}_fuzzer
done
rm -rf $WORK/*
cp $SRC/*.options $OUT
"""


def git(folder, *words):
    identity = ("-c", "user.name=test", "-c", "user.email=t@example.invalid")
    done = subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def commit(work, files):
    for name, text in files.items():
        work.write(name, text.encode())
    if not (work.path / ".git").exists():
        git(work.path, "init", "-b", "main")
    git(work.path, "add", *files)
    git(work.path, "commit", "-m", "change")


def project(work, library=LIBRARY):
    files = {f".clusterfuzzlite/{n}.c": HARNESS.replace("NAME", n) for n in ("count", "fill")}
    files[".clusterfuzzlite/build.sh"] = SCRIPT
    files[".clusterfuzzlite/Dockerfile"] = "FROM base\nCOPY . $SRC/proj\nWORKDIR $SRC/proj\n"
    files[".clusterfuzzlite/fill_fuzzer.options"] = "[libfuzzer]\nmax_len = 16\n"
    files["leofuzz.toml"] = "execs = 6000\nseed = 1\ntimeout = 5000\nno-concolic = true\n"
    commit(work, {"lib.c": library, **files})


def snapshot(folder):
    """Of the checkout and its repository."""
    paths = (p for p in folder.rglob("*") if p.relative_to(folder).parts[0] != "leofuzz-out")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}
