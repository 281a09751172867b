#!/usr/bin/env bash
# Writes reports/ anew from the programs in tests/programs/. Needs clang-19, gcc, gdb, Valgrind and
# cppcheck. The only edit is that the working folder reads /build.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" && cp "$here"/../programs/{notes.c,shapes.cpp,suspects.c} . || exit
export ASAN_SYMBOLIZER_PATH=/usr/lib/llvm-19/bin/llvm-symbolizer UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=handle_abort=1

keep() { # NAME INPUT COMMAND...
  printf '%s' "$2" >input
  "${@:3}" 2>&1 | sed "s|$work|/build|g" >"$here/reports/$1.txt"
}

clang-19 -g -fsanitize=address notes.c -o asan
clang-19 -g -fsanitize=undefined notes.c -o ubsan
clang++-19 -g -fsanitize=address shapes.cpp -o shapes-asan
gcc -g -O1 -fsanitize=address notes.c -o gcc-asan
gcc -g notes.c -o plain
g++ -g -w shapes.cpp -o shapes

debug=(gdb -q -batch -nx -iex 'set debuginfod enabled off' -ex run)
for pair in use:c.eEs. double:c.dDeE overflow:b'(' division:/0 null:nN leak:lk assertion:aA; do
  keep "asan-${pair%%:*}" "${pair#*:}" ./asan input
done
keep asan-recursion rR ./asan input
keep asan-cxx '!' ./shapes-asan input
keep gcc-asan-use c.eEs. ./gcc-asan input
ASAN_OPTIONS=symbolize=0 keep asan-unsymbolised /0 ./asan input
keep ubsan-overflow '*z' ./ubsan input
UBSAN_OPTIONS=halt_on_error=1 keep ubsan-no-stack /0 ./ubsan input
for pair in division:/0 null:nN assertion:aA; do
  keep "gdb-${pair%%:*}" "${pair#*:}" "${debug[@]}" -ex bt --args ./plain input
done
keep gdb-recursion rR "${debug[@]}" -ex 'bt 40' --args ./plain input
keep gdb-no-backtrace /0 "${debug[@]}" --args ./plain input
# On a terminal, gdb wraps its lines and colours them.
TERM=xterm keep gdb-cxx-narrow '!' script -qec "gdb -q -nx -ex 'set width 60' -ex 'set height 0' \
  -ex 'break shapes.cpp:13' -ex run -ex bt -ex 'set confirm off' -ex quit --args ./shapes input" /dev/null
for pair in use:c.eEs. double:c.dDeE overflow:b'(' division:/0 null:nN leak:lk; do
  keep "valgrind-${pair%%:*}" "${pair#*:}" valgrind --leak-check=full ./plain input
done
keep valgrind-cxx '!' valgrind ./shapes input
keep cppcheck '' cppcheck --enable=warning,style suspects.c
keep gcc-analyzer '' gcc -fanalyzer -fdiagnostics-path-format=separate-events -c suspects.c
