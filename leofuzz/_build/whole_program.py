"""The bitcode that is built and analysed: the user's P.bc, with the plugins that it may load."""

import shutil
import weakref
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from leofuzz._build import link_flags
from leofuzz._build.link_inputs import LinkInputs
from leofuzz._build.plugin_joining import PluginJoiner
from leofuzz._build.plugins import NO_PLUGINS, PluginFinder, Plugins
from leofuzz._digests import file_digest
from leofuzz._errors import ToolError
from leofuzz._listener import Listener
from leofuzz._static import bitcode
from leofuzz._text import listed
from leofuzz._toolchain import cache
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.store import open_store
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.tools import Tools


class WholeProgram:
    """A joined or changed file is temporary, and lasts as long as this does."""

    def __init__(
        self, path: Path, link_inputs: LinkInputs, flags: Sequence[str], toolchain: Toolchain
    ) -> None:
        """`flags` are all of its link's, the user's included."""
        self.path, self.plugins = path, NO_PLUGINS
        self._link_inputs, self._flags, self._toolchain = link_inputs, tuple(flags), toolchain
        self.wanted = link_flags.wanted_symbols(flags, toolchain) | link_inputs.wanted_symbols()
        content = path.read_bytes()  # a name in bitcode is plain bytes
        self.opens_code = link_flags.LOADS_CODE in self.wanted or b"dlopen" in content
        self.uses_exports = self.opens_code or any(
            name in content for name in (b"dlmopen", b"dlsym", b"dlvsym")
        )
        self._is_text = not content.startswith(bitcode.MAGIC)

    def add_plugins(self, given: Plugins | None, named: Sequence[str], listener: Listener) -> None:
        """Looks for them, unless they are given. `named` has words that may lead to them."""
        if not self.opens_code or self._is_text:
            return
        toolchain = self._toolchain
        with TemporaryDirectory(prefix="leofuzz-") as work:
            modules = Modules(Tools(Command(toolchain.tool("clang"), [])), Path(work))
            finder = PluginFinder(
                self.path, self._link_inputs, self._flags, toolchain, modules, listener
            )
            with listener.busy("Looking for plugins"):
                self.plugins = given or finder.find(named)
            if self.plugins.joined:
                self._join(modules, listener)
        if self.plugins.joined and not given:
            names = [each.path.name for each in self.plugins.joined]
            listener.note(f"Plugins that are a part of the program: {listed(names)}.")

    def _join(self, modules: Modules, listener: Listener) -> None:
        joined, tool = self.plugins.joined, cache.pass_plugin(self._toolchain, listener)
        joiner = PluginJoiner(self.path, joined, tool, modules)
        code = file_digest(Path(__file__).with_name("plugin_joining.py"))
        inputs = (code, file_digest(self.path), list(map(astuple, joined)), str(tool))
        try:
            with listener.busy("Joining the plugins to the program"), open_store() as store:
                content = store.fetch(inputs, joiner.join)
        except ToolError as error:
            listener.warn(f"the plugins are not a part of the program: {error}")
            others = (*self.plugins.others, *(each.path for each in joined))
            self.plugins = Plugins((), others, self.plugins.load_more)
            return
        self.change_to(content)

    def change_to(self, content: bytes) -> None:
        folder = mkdtemp(prefix="leofuzz-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, self.path.name)
        self.path.write_bytes(content)
