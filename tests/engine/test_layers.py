"""The C has no circles: each file uses only its own layer and those before it."""

import shutil
import subprocess
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest
from engine_support import CORE

LAYERS = {
    "engine": ("api.h", "core", "text", "binary", "exec", "run", "upkeep", "stages", "engine.c"),
    "runtime": ("base", "run", "state", "hooks", "server"),
}


class Part:
    """A copy of the engine or the runtime, and what each of its files uses once compiled."""

    def __init__(self, name, folder, toolchain):
        self.layers, self.toolchain = LAYERS[name], toolchain
        self.root = Path(shutil.copytree(CORE / name, folder / name)).resolve()
        self.headers, self.defined, self.undefined = {}, {}, {}
        for source in self.root.rglob("*.c"):
            self.compile(str(source.relative_to(self.root)))

    def tool(self, name, *words):
        command = [self.toolchain.tool(name), *words]
        return subprocess.check_output(command, cwd=self.root, text=True).split()

    def compile(self, source):
        flags = ["-std=gnu11", "-D_GNU_SOURCE", "-DLF_SANITIZER=1", "-fno-builtin", "-w", "-I."]
        flags += ["-I", CORE / "include", "-MMD", "-MF", "-", "-c", "-o", "unit.o"]
        paths = [(self.root / word).resolve() for word in self.tool("clang", *flags, source)]
        self.headers[source] = {path for path in paths if path.suffix == ".h"}
        self.defined[source] = self.tool("llvm-nm", "-j", "-g", "--defined-only", "unit.o")
        self.undefined[source] = self.tool("llvm-nm", "-j", "--undefined-only", "unit.o")

    def uses(self):
        """From each file to those whose symbols or header it uses. x.h counts as x.c, if any."""
        owners = {symbol: source for source, symbols in self.defined.items() for symbol in symbols}
        uses = {}
        for source, symbols in self.undefined.items():
            # The linker sends a call of X to __wrap_X.
            used = {owners.get(f"__wrap_{symbol}", owners.get(symbol)) for symbol in symbols}
            used |= {self.file_of(header) for header in self.headers[source]}
            uses[source] = used - {None, source}
        return uses

    def file_of(self, header):
        if not header.is_relative_to(self.root):
            return None
        name = header.relative_to(self.root)
        source = str(name.with_suffix(".c"))
        # The runtime has one header for a whole layer.
        return source if source in self.defined and self.root.name == "engine" else str(name)

    def upward_uses(self):
        def height(name):
            return self.layers.index(Path(name).parts[0])

        return {(a, b) for a, used in self.uses().items() for b in used if height(b) > height(a)}

    def circle(self):
        try:
            TopologicalSorter(self.uses()).prepare()
        except CycleError as error:
            return set(error.args[1])
        return set()


@pytest.fixture(scope="module")
def parts(module_work):
    return {name: Part(name, module_work.path, module_work.toolchain) for name in LAYERS}


@pytest.mark.parametrize("name", LAYERS)
def test_no_file_uses_a_higher_layer_or_is_in_a_circle(parts, name):
    assert parts[name].upward_uses() == set()
    assert parts[name].circle() == set()


def test_only_the_executors_layer_sees_the_channel(parts):
    protocol = (CORE / "include" / "protocol.h").resolve()
    sources = [source for source, headers in parts["engine"].headers.items() if protocol in headers]
    assert {Path(source).parts[0] for source in sources} == {"exec"}


def calling(symbol):
    return f'void callee(void) __asm__("{symbol}");\nvoid caller(void) {{ callee(); }}\n'


@pytest.mark.parametrize(
    ("name", "source", "addition", "used", "is_upward"),
    [
        ("engine", "core/corpus.c", calling("lf_runner_flush"), "run/runner.c", True),
        ("engine", "exec/server.c", '#include "run/runner.h"\n', "run/runner.c", True),
        ("engine", "run/retries.c", calling("lf_runner_flush"), "run/runner.c", False),
        ("runtime", "run/crash.c", calling("lf_heap_reset"), "state/heap.c", True),
        ("runtime", "run/end.c", calling("lf_crash"), "run/crash.c", False),
    ],
)
def test_a_wrong_use_is_noticed(parts, name, source, addition, used, is_upward):
    part = parts[name]
    text = (part.root / source).read_text()
    try:
        (part.root / source).write_text(text + addition)
        part.compile(source)
        assert ((source, used) in part.upward_uses()) == is_upward
        assert source in part.circle()
    finally:
        (part.root / source).write_text(text)
        part.compile(source)
