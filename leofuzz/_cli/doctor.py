"""`leofuzz doctor`: what was found, what is missing, and how to install it."""

import sys
from importlib import metadata

from leofuzz._cli.display import build_listener
from leofuzz._cli.terminal import say
from leofuzz._cli.trial import run_trial
from leofuzz._cores import describe_cores
from leofuzz._program import containment
from leofuzz._resources import native_folder
from leofuzz._toolchain import cache, llvm, places
from leofuzz._toolchain.store import open_store


def examine() -> None:
    """Raises the error that `static` would, if no toolchain works, or the trial's."""
    say(f"LeoFuzz {metadata.version('leofuzz')} on Python {sys.version.split()[0]}")
    say(f"engine: {native_folder()}")
    say(f"cache: {places.cache_folder()}")
    with open_store() as store:
        say(f"store of builds: {store.describe()}")
    say(f"processors: {describe_cores()}")
    say(f"containment: {containment.describe()}")
    for toolchain in llvm.installed():
        complete = f"LLVM {toolchain.version} is complete ({toolchain.config})"
        say(toolchain.shortfall() if toolchain.missing else complete)
    toolchain = llvm.choose(None)
    cache.pass_plugin(toolchain, build_listener())
    run_trial(build_listener())
    say(f"Ready: a tiny campaign has found and confirmed its crash with LLVM {toolchain.version}.")
    say(f"Make bitcode with: {toolchain.tool('clang')} -g -c -emit-llvm")
