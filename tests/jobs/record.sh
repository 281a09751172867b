#!/usr/bin/env bash
# Writes reports/ anew from the programs in tests/programs/. Needs clang-19, gcc, gdb, lldb-19,
# Valgrind and cppcheck. The only edit is that the working folder reads /build.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" && cp "$here"/../programs/{notes.c,records.c,shapes.cpp,suspects.c,undefined.cpp} . || exit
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

keep lldb-division /0 lldb-19 -b -x -o run -k bt -k quit -- ./plain input
keep lldb-assertion aA lldb-19 -b -x -o run -k bt -k quit -- ./plain input
keep lldb-cxx '!' lldb-19 -b -x -o 'b shapes.cpp:13' -o run -o bt -- ./shapes input
ASAN_OPTIONS=abort_on_error=1 keep asan-under-gdb c.eEs. "${debug[@]}" -ex bt --args ./asan input
ASAN_OPTIONS=abort_on_error=1 keep gcc-asan-under-gdb c.eEs. "${debug[@]}" -ex bt --args ./gcc-asan input
clang++-19 -g -w -std=c++17 -fsanitize=undefined,integer,float-divide-by-zero undefined.cpp -o checks
UBSAN_OPTIONS=report_error_type=1 keep ubsan-checks '' ./checks

clang-19 -g -w -fsanitize=address records.c -o records-asan
gcc -g -w -O2 -fsanitize=address records.c -o records-gcc
gcc -g -w -fstack-protector-strong records.c -o records-plain
gcc -g -w -O2 -D_FORTIFY_SOURCE=2 records.c -o records-fortified
for pair in name:n date:d head:h; do
  keep "records-${pair%%:*}" "${pair#*:}"$'\b' ./records-asan input
done
keep records-circle C. ./records-asan input
keep records-giant G. ./records-asan input
keep records-gcc-pair $'p\b' ./records-gcc input
keep records-gcc-put $'u\b' ./records-gcc input
for pair in smashed:l heap:s member:b far:f; do
  keep "records-${pair%%:*}" "${pair#*:}x" "${debug[@]}" -ex bt --args ./records-plain input
done
keep records-fortified m8 "${debug[@]}" -ex bt --args ./records-fortified input

keep cppcheck '' cppcheck --enable=warning,style suspects.c
keep gcc-analyzer '' gcc -fanalyzer -fdiagnostics-path-format=separate-events -c suspects.c
