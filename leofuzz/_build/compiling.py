"""From bitcode to objects, whole or in units. What the store has is not compiled again."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from leofuzz._build.units import Units, maps_assembly, read_units
from leofuzz._cores import usable_cores
from leofuzz._digests import file_digest
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.store import Store


@dataclass(frozen=True)
class Compiler:
    toolchain: Toolchain
    plugin: Path
    flags: tuple[str, ...]
    settings: Mapping[str, str]  # of the pass
    store: Store
    work: Path  # gets the objects

    def _pass_settings(self, job: str, orders: str) -> dict[str, str]:
        path = self.work / "orders.txt"
        if orders:
            path.write_text(orders)
        return {**self.settings, "LEOFUZZ_PASS_JOB": job, "LEOFUZZ_PASS_FILE": str(path)}

    def compile(self, bitcode: Path, name: str, job: str, orders: str = "") -> Path:
        flags = ("-c", "-w", "-fPIE", f"-fpass-plugin={self.plugin}", *self.flags)
        source, output = ("-x", "ir", bitcode.name), self.work / f"{name}.o"

        def make() -> bytes:
            # From the bitcode's folder, since the sanitizer writes the path into the object.
            settings = self._pass_settings(job, orders)
            self.toolchain.require(
                "clang", [*flags, *source, "-o", output], settings, bitcode.parent
            )
            return output.read_bytes()

        command = (self.toolchain.identity, flags, source, self.settings, job, orders)
        output.write_bytes(self.store.fetch((command, file_digest(bitcode)), make))
        return output

    def split(self, bitcode: Path, orders: str) -> Units | None:
        flags = [f"-load-pass-plugin={self.plugin}", "-passes=leofuzz", "-disable-output"]
        settings = self._pass_settings("split", orders)
        self.toolchain.require("opt", [*flags, "-disable-verify", bitcode], settings)
        return read_units(self.work)

    def compile_unit(self, bitcode: Path) -> Path:
        return self.compile(bitcode, bitcode.stem, "unit")

    def compile_units(self, units: Units, probe_count: int) -> list[Path]:
        """What to link. The largest units are started first, so that the cores end together."""
        pool = ThreadPoolExecutor(usable_cores())
        try:
            work = {
                path: pool.submit(self.compile_unit, path)
                for path in sorted(units.bitcodes, key=lambda path: -path.stat().st_size)
            }
            objects = [work[path].result() for path in units.bitcodes]
        finally:
            pool.shutdown(cancel_futures=True)
        maps = self.work / "maps.s"
        maps.write_text(maps_assembly(units, objects, probe_count, self.toolchain))
        return [*objects, maps]
