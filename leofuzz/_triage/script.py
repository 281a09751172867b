"""reproduce.sh: replays a finding with nothing but a shell and a build of the program."""

import shlex

from leofuzz._program.invocation import INPUT_MARK, Invocation
from leofuzz._program.sanitizers import past_own_handler, sanitizer_variables
from leofuzz._program.scratch import IN_MEMORY
from leofuzz._triage.oracles import ORACLES, Oracle

_TEMPLATE = """\
#!/bin/sh
# Runs the program on the input beside this script, in a temporary folder.
#
#   reproduce.sh [PROGRAM]
#
# PROGRAM is your own build, made with `clang -g -fsanitize=address` and any checks for undefined
# behaviour that the campaign had. Without it, the campaign's build is used. The exit status is the
# program's.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit 2
program=${{1:-$here/../../{program}}}
case $program in
  /*) ;;
  *) [ -f "$program" ] && program=$PWD/$program || program=$(command -v -- "$program") ;;
esac
if [ ! -f "$program" ] || [ ! -x "$program" ]; then
  echo 'No program to run. Give the path of a build made with -fsanitize=address.' >&2
  exit 2
fi

# In memory, as in the campaign: file systems differ in what they allow, such as a very far seek.
work=$(mktemp -d {in_memory}/tmp.XXXXXXXX 2>/dev/null || mktemp -d) || exit 2
trap 'rm -rf -- "$work"' EXIT
trap 'exit 130' HUP INT TERM
input=$work/{input_name}
cp -- "$here/input" "$input" && chmod u+w -- "$input" && cd -- "$work" || exit 2

# The options that the crash was confirmed with. Others could hide it.
unset LSAN_OPTIONS
export LEOFUZZ_INPUT="$input"
{variables}if [ -z "${{ASAN_SYMBOLIZER_PATH:-}}" ] && [ -x {symbolizer} ]; then
  ASAN_SYMBOLIZER_PATH={symbolizer}
  export ASAN_SYMBOLIZER_PATH
fi
{timer}"$program" {arguments}< {stdin}
"""


def _word(argument: str) -> str:
    parts = argument.split(INPUT_MARK)
    return '"$input"'.join(shlex.quote(p) if p or len(parts) == 1 else "" for p in parts)


def reproduce_script(
    program_name: str, symbolizer: str, invocation: Invocation, oracle: Oracle, kind: str
) -> str:
    """`program_name` is the executable in the output folder, and needs no quoting."""
    mode = ORACLES[oracle].mode(invocation).with_asan_options(symbolize="1")
    variables = sanitizer_variables(invocation, past_own_handler(mode, kind)).items()
    return _TEMPLATE.format(
        program=program_name,
        input_name=shlex.quote(invocation.input_name),
        timer=f"timeout --foreground -s ABRT {invocation.hang_s:g} " * mode.aborts_hang,
        variables="".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables),
        in_memory=IN_MEMORY,
        symbolizer=shlex.quote(symbolizer),
        arguments="".join(f"{_word(argument)} " for argument in invocation.arguments),
        stdin='"$input"' if invocation.reads_stdin else "/dev/null",
    )
