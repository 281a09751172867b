"""`fedata generate`: a program, its targets, its witnesses and its manifest."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from leofuzz._errors import InputError
from leofuzz._fedata import tree
from leofuzz._fedata.bugs import KINDS
from leofuzz._fedata.conditions import Condition
from leofuzz._fedata.features import Features
from leofuzz._fedata.manifest import FORMAT, MANIFEST_NAME, Manifest, Target, read_manifest
from leofuzz._fedata.skeleton import Skeleton, read_skeleton, shipped
from leofuzz._fedata.source import Site, write_source
from leofuzz._files import write_file
from leofuzz._records import to_json

PROGRAM_NAME = "program.c"
TARGETS_NAME = "targets.txt"
_BUG_WITNESSES, _DECOY_WITNESSES = "witness", "decoy"


def _witness(conditions: Sequence[Condition]) -> bytes:
    data = bytearray(max(condition.end for condition in conditions))
    for condition in conditions:
        data[condition.offset : condition.end] = bytes.fromhex(condition.solution)
    return bytes(data)


def _make(features: Features, skeleton: Skeleton) -> tuple[Manifest, str]:
    """The conditions do not depend on the skeleton, so skeletons can be compared."""
    root, input_bytes = tree.grow(features, Random(f"tree {features.seed}"))
    numbers = range(features.targets)
    cwes = [features.cwes[number % len(features.cwes)] for number in numbers]
    sites = [Site(KINDS[cwes[number]], number < features.bugs) for number in numbers]
    chance = Random(f"noise {features.seed}")
    source = write_source(root, input_bytes, sites, skeleton.bodies(), chance)
    witnesses = [f"{_BUG_WITNESSES}/{number}" for number in range(features.bugs)]
    witnesses += [f"{_DECOY_WITNESSES}/{number}" for number in range(features.decoys)]
    routes = dict(tree.routes(root))
    targets = tuple(
        Target(f"{PROGRAM_NAME}:{source.target_lines[n]}", cwes[n], witnesses[n], routes[n])
        for n in numbers
    )
    bugs, decoys = targets[: features.bugs], targets[features.bugs :]
    facts = (features.paths, input_bytes, features.seed, skeleton.credit)
    return Manifest(FORMAT, *facts, bugs, decoys), source.text


def _clear(folder: Path) -> None:
    """An earlier program is replaced; anything else that is in the way is refused."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with -o.")
    witness_folders = (folder / _BUG_WITNESSES, folder / _DECOY_WITNESSES)
    if (folder / MANIFEST_NAME).exists():
        earlier = read_manifest(folder)
        for target in (*earlier.bugs, *earlier.decoys):
            if (folder / target.witness).parent in witness_folders:
                (folder / target.witness).unlink(missing_ok=True)
        return
    for path in (folder / PROGRAM_NAME, folder / TARGETS_NAME, *witness_folders):
        if path.exists():
            raise InputError(f"{path} exists and is not FEData's. Choose another -o.")


def generate(features: Features, skeleton_name: str | None, folder: Path) -> Manifest:
    features.check()
    name = skeleton_name or str(Random(features.seed).choice(list(shipped().values())))
    manifest, text = _make(features, read_skeleton(name))
    _clear(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_file(folder / MANIFEST_NAME, to_json(manifest, indent=1))  # first: it marks the rest ours
    targets = (*manifest.bugs, *manifest.decoys)
    for target in targets:
        (folder / target.witness).parent.mkdir(exist_ok=True)
        write_file(folder / target.witness, _witness(target.conditions))
    write_file(folder / PROGRAM_NAME, text)
    write_file(folder / TARGETS_NAME, "".join(f"{target.target}\n" for target in targets))
    return manifest
