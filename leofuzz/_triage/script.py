"""reproduce.sh: replays a finding with nothing but a shell and a build of the program."""

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from leofuzz._build.executables import ARITHMETIC, CONFIRMING, UNINITIALISED
from leofuzz._program import view
from leofuzz._program.invocation import INPUT_MARK, Invocation, split_path
from leofuzz._program.run_mode import RunMode
from leofuzz._program.sanitizers import past_own_handler, sanitizer_variables
from leofuzz._program.scratch import IN_MEMORY, LEAST_ROOM_MB
from leofuzz._program.secret_values import split_at_marks
from leofuzz._triage.findings import OWN_PROGRAM_NAME, Finding
from leofuzz._triage.oracles import ORACLES

_TEMPLATE = """\
#!/bin/sh
# Runs the program on the input beside this script. What it writes goes to a temporary folder.
#
#   reproduce.sh [PROGRAM]
#
# PROGRAM is your own build, made with `clang -g {sanitizer}` and any checks for undefined
# behaviour that the campaign had. Without it, the campaign's build is used. The exit status is the
# program's if it crashes, 3 if it does not, and 2 if it cannot be run.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit 2
program=${{1:-$here/{program}}}
case $program in
  /*) ;;
  *) [ -f "$program" ] && program=$PWD/$program || program=$(command -v -- "$program") ;;
esac
if [ ! -f "$program" ] || [ ! -x "$program" ]; then
  echo 'No program to run. Give the path of a build made with {sanitizer}.' >&2
  exit 2
fi

# The campaign's working folder, or else the current one. Its build stands for the real program.
name=$program
if cd -- {folder} 2>/dev/null; then
  [ -n "${{1:-}}" ] || name={path}
else
  printf "The campaign's working folder %s is gone, so this one is used.\\n" {folder} >&2
  [ -n "${{1:-}}" ] || name={moved_path}
fi
[ -n "${{1:-}}" ] || program=$(readlink -f -- "$program")

# In memory, as in the campaign: file systems differ in what they allow, such as a very far seek.
base={in_memory}
room=$(df -Pk $base 2>/dev/null | awk 'NR == 2 {{ print $4 }}')
[ -w $base ] && [ "${{room:-0}}" -ge {least_room_kb} ] || base=${{TMPDIR:-/tmp}}
work=$(mktemp -d "$base/tmp.XXXXXXXX") && work=$(readlink -f -- "$work") || exit 2
trap 'chmod -R u+rwx -- "$work"; rm -rf -- "$work"' EXIT
trap 'exit 130' HUP INT TERM
mkdir -- "$work/run" || exit 2
input=$work/run/{input_name}
cp -- "$here/input" "$input" && chmod u+w -- "$input" || exit 2

# This library shows the program your files, and lets it change only copies.
ln -s -- "$here/{library}" "$work/view.so" || exit 2
preload=${{LD_PRELOAD:+$LD_PRELOAD:}}$work/view.so
view=$(printf '%s\\n' {view_mode} "$work/run" "$program" "$name" {writable})
LD_PRELOAD=$preload {view_variable}=$view /bin/sh -c : 2>/dev/null
if [ ! -f "$work/run/{table}" ]; then
{refusal}  for path in {named_paths}; do
    [ -e "$path" ] || continue
    printf '{library} does not load, so the program could change %s.\\n' "$path" >&2
    exit 2
  done
  echo '{library} does not load, so the program runs in an empty folder.' >&2
  preload=${{LD_PRELOAD:-}}
  cd -- "$work/run" || exit 2
fi

# The options that the crash was confirmed with. Others could hide it.
unset LSAN_OPTIONS
export LEOFUZZ_INPUT="$input"
{variables}reports="log_path='$work/report'"
{tool}_OPTIONS=${tool}_OPTIONS:$reports UBSAN_OPTIONS=$UBSAN_OPTIONS:$reports
if [ -z "${{{tool}_SYMBOLIZER_PATH:-}}" ] && [ -x {symbolizer} ]; then
  {tool}_SYMBOLIZER_PATH={symbolizer}
  export {tool}_SYMBOLIZER_PATH
fi

# The variables that the crash needs. Their values are not stored.
{decoys}set -- {needed}
for variable; do
  printenv -- "$variable" >/dev/null ||
    printf 'The crash needs the variable %s, which is not set.\\n' "$variable" >&2
done

TMPDIR=$work/run LD_PRELOAD=$preload {view_variable}=$view {timer}"$program" {arguments}< {stdin}
status=$?
cat -- "$work"/report.* >&2 2>/dev/null
if grep -qsE {report_pattern} -- "$work"/report.*; then
  exit $((status ? status : 1))
fi
case $status in
  {crash_statuses}) exit $status ;; # libFuzzer's own reports, the time limit, and fatal signals
esac
echo "The crash did not happen. The program's exit status was $status." >&2
[ $# = 0 ] || printf 'It needs these variables as the campaign had them: %s\\n' "$*" >&2
exit 3
"""
_CRASH_STATUSES = "70 | 71 | 77 | 124 | 13[2-69]"
_SEARCHED_REFUSAL = """\
  # LeoFuzz has chosen the arguments, so the library also refuses other programs and the network.
  echo 'The library beside this script does not load, so it cannot confine the program.' >&2
  exit 2
"""
_SANITIZERS = {ARITHMETIC: "-fsanitize=address,undefined", UNINITIALISED: "-fsanitize=memory"}
_DECOYS_COMMENT = "# These are decoys for secrets, and the input fits them.\n"


def _quoted(text: str) -> str:
    parts = enumerate(split_at_marks(text))
    return "".join(f'"${{{p}:?}}"' if at % 2 else shlex.quote(p) for at, p in parts)


def _word(argument: str) -> str:
    parts = argument.split(INPUT_MARK)
    return '"$input"'.join(_quoted(p) if p or len(parts) == 1 else "" for p in parts)


def _exports(variables: Iterable[tuple[str, str]]) -> str:
    words = (f"{shlex.quote(name)}={shlex.quote(value)}" for name, value in variables)
    return "".join(f"export {word}\n" for word in words)


def _report_pattern(invocation: Invocation, mode: RunMode) -> str:
    """The checks that a campaign tolerates are reported too, and are no crash."""
    if mode.build is UNINITIALISED:
        return "WARNING: MemorySanitizer: use-of"
    counts_checks = mode.reports_all_checks or not invocation.tolerated_checks
    return "ERROR: |runtime error: " if counts_checks else "ERROR: "


def _named_paths(invocation: Invocation) -> Iterable[str]:
    paths = (parts[1] for parts in map(split_path, invocation.arguments) if parts)
    return (path for path in paths if path.strip("/") and not path.startswith("/dev/"))


def _moved_path(invocation: Invocation) -> str:
    path = Path(invocation.path)
    if not path.is_relative_to(invocation.folder):
        return shlex.quote(invocation.path)
    return f"$PWD/{shlex.quote(str(path.relative_to(invocation.folder)))}"


def reproduce_script(
    program_name: str,
    symbolizer: str,
    invocation: Invocation,
    finding: Finding,
    needed_variables: Sequence[str],
) -> str:
    """`program_name` is the executable in the output folder, and needs no quoting."""
    mode = ORACLES[finding.oracle].mode(invocation).with_asan_options(symbolize="1")
    variables = sanitizer_variables(invocation, past_own_handler(mode, finding.kind)).items()
    return _TEMPLATE.format(
        program=f"../../{program_name}" if mode.build is CONFIRMING else OWN_PROGRAM_NAME,
        sanitizer=_SANITIZERS.get(mode.build, "-fsanitize=address"),
        tool="MSAN" if mode.build is UNINITIALISED else "ASAN",
        folder=shlex.quote(invocation.folder),
        path=shlex.quote(invocation.path),
        moved_path=_moved_path(invocation),
        in_memory=IN_MEMORY,
        least_room_kb=LEAST_ROOM_MB << 10,
        input_name=shlex.quote(invocation.input_name),
        library=view.LIBRARY_NAME,
        view_variable=view.VARIABLE,
        view_mode="12" if invocation.is_confined else "1",
        refusal=_SEARCHED_REFUSAL * invocation.is_confined,
        table=view.TABLE,
        writable=shlex.join(map(os.path.realpath, invocation.writable)),
        named_paths=shlex.join(_named_paths(invocation)),
        variables=_exports(variables),
        decoys=_DECOYS_COMMENT + _exports(finding.decoys) if finding.decoys else "",
        symbolizer=shlex.quote(symbolizer),
        needed=shlex.join(needed_variables),
        timer=f"timeout --foreground -s ABRT {invocation.hang_s:g} " * mode.aborts_hang,
        arguments="".join(f"{_word(argument)} " for argument in invocation.arguments),
        stdin='"$input"' if invocation.reads_stdin else "/dev/null",
        report_pattern=shlex.quote(_report_pattern(invocation, mode)),
        crash_statuses=_CRASH_STATUSES,
    )
