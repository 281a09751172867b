"""The two commands. Their exit status is always clang's."""

import os
import signal
import sys

from leofuzz._errors import LeoFuzzError
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.installation import bin_folder

_ENGINES_OLD_NAMES = ("-lFuzzingEngine", "/usr/lib/libFuzzingEngine.a")


def _words() -> list[str]:
    """OSS-Fuzz's image has $LIB_FUZZING_ENGINE as a library too, which older scripts name."""
    engine = os.environ.get("LIB_FUZZING_ENGINE")
    return [engine if engine and word in _ENGINES_OLD_NAMES else word for word in sys.argv[1:]]


def _dispatch(driver: str) -> int:
    command = Command(bin_folder() / driver, _words())
    if not command.makes_machine_code or command.is_probe:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(number, signal.SIG_DFL)
        os.execv(command.compiler, [str(command.compiler), *command.words])
    if command.has("-c", "--compile"):
        from leofuzz._wrapper.compiling import compile_objects

        return compile_objects(command)
    from leofuzz._wrapper.linking import link

    return link(command)


def _main(driver: str) -> int:
    try:
        return _dispatch(driver)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except LeoFuzzError as error:
        print(f"leofuzz-cc: error: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"leofuzz-cc: error: {error}. Mend that, or run `leofuzz doctor`.", file=sys.stderr)
        return 3


def cc() -> int:
    return _main("clang")


def cxx() -> int:
    return _main("clang++")
