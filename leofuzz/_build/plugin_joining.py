"""Joins plugins to a program's bitcode, each with symbols of its own, as dlopen would bind them.

llvm_pass/loadable.cpp readies each plugin, and afl_core/loader opens it when the program asks.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from leofuzz._build.plugins import Plugin, native_symbols
from leofuzz._wrapper import ir_section, link_info
from leofuzz._wrapper.joining import Part, link_part
from leofuzz._wrapper.link_info import LinkInfo
from leofuzz._wrapper.modules import Modules


@dataclass
class PluginJoiner:
    bitcode: Path
    plugins: Sequence[Plugin]
    pass_plugin: Path
    modules: Modules

    def join(self) -> bytes:
        numbers = range(len(self.plugins))
        merged = link_info.merge(map(self._link_info, numbers))
        parts = [*map(self._loadable, numbers), self.modules.write(link_info.as_module(merged))]
        output = self.modules.new_path()
        return self.modules.link([self.bitcode.absolute(), *parts], output).read_bytes()

    @cached_property
    def _exports(self) -> frozenset[str]:
        """The program's."""
        content = self.bitcode.read_bytes()
        defined = self.modules.symbols([ir_section.pack(ir_section.MODULE, content)]).defined
        return defined.intersection(link_info.stored_in(content).exports)

    @cached_property
    def _numbers(self) -> dict[Path, int]:
        return {plugin.path: number for number, plugin in enumerate(self.plugins)}

    @cached_property
    def _definitions(self) -> list[frozenset[str]]:
        return [
            self.modules.symbols(plugin.records).defined | native_symbols(plugin.link_info).defined
            for plugin in self.plugins
        ]

    def _bound(self, number: int) -> dict[str, int]:
        plugin, bound = self.plugins[number], dict[str, int]()
        wanted = (
            self.modules.symbols(plugin.records).wanted | native_symbols(plugin.link_info).wanted
        )
        for provider in (self._numbers[path] for path in reversed(plugin.providers)):
            offered = self._definitions[provider].difference(self.plugins[provider].binding.hidden)
            bound |= dict.fromkeys(wanted & offered - self._exports, provider)
        own = wanted & self._definitions[number] | native_symbols(plugin.link_info).defined
        return bound | dict.fromkeys(own, number)

    @cached_property
    def _imports(self) -> list[dict[str, int]]:
        """For each plugin, the names that cross objects, with the plugin that has each."""
        return [self._bound(number) for number in range(len(self.plugins))]

    def _orders(self, number: int) -> Iterator[str]:
        plugin = self.plugins[number]
        defined, binding = self.modules.symbols(plugin.records).defined, plugin.binding
        yield from (f"number {number}", f"path {plugin.path}", f"soname {plugin.soname}")
        yield from ["permanent"] * plugin.is_permanent
        yield from (f"need {self._numbers[path]}" for path in plugin.needs)
        yield from (f"hide {name}" for name in binding.hidden)
        contested = self._exports.intersection(defined).difference(binding.hidden, binding.bound)
        yield from (f"yield {name}" for name in contested)
        for imports in self._imports:
            yield from (f"share {name}" for name, owner in imports.items() if owner == number)
        imported = self._imports[number].items()
        yield from (f"import {name} {owner}" for name, owner in imported if name not in defined)
        yield from (f"absent {name}" for name in plugin.absent)
        yield from (f"native {name}" for name in plugin.native_exports)

    def _loadable(self, number: int) -> Path:
        modules, plugin = self.modules, self.plugins[number]
        empty = modules.write(b"")  # a plugin that a diff adds has no old modules
        whole = link_part(Part(plugin.records, plugin.binding), modules, modules.new_path(), empty)
        orders = modules.write(os.fsencode("\n".join(self._orders(number))))
        settings = {"LEOFUZZ_PASS_JOB": "loadable", "LEOFUZZ_PASS_FILE": str(orders)}
        flags = [f"-load-pass-plugin={self.pass_plugin}", "-passes=leofuzz", "-o", "-"]
        return modules.write(modules.tools.run("opt", [*flags, whole], settings=settings))

    def _link_info(self, number: int) -> LinkInfo:
        """Its objects without IR get the names that the pass gives."""
        info, tools = self.plugins[number].link_info, self.modules.tools
        pairs = (f"{name} {name}.plugin.{owner}\n" for name, owner in self._imports[number].items())
        flags = [f"--redefine-syms={self.modules.write(os.fsencode(''.join(pairs)))}", "-", "-"]
        objects = (replace(o, data=tools.run("llvm-objcopy", flags, o.data)) for o in info.objects)
        return replace(info, objects=tuple(objects))
