"""The campaign's inputs, in the order in which they are worth running again."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from zipfile import ZipFile

from leofuzz._explain.stored import StoredCampaign, arguments_of
from leofuzz._output.folder import PURSUIT_NAME, WORKER_FOLDER
from leofuzz._output.status import TargetStatus


@dataclass(frozen=True)
class KeptInput:
    name: str
    read: Callable[[], bytes]  # it may fail, since a running campaign changes its files
    arguments: tuple[str, ...] | None = None


def _in_turns(lists: Sequence[Sequence[KeptInput]]) -> Iterator[KeptInput]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))


def _pursued(archive: ZipFile | None) -> dict[str, list[KeptInput]]:
    """By their step's line. Those that hold a record are stored last, and come first here."""
    found = defaultdict(list)
    for name in reversed(archive.namelist() if archive else []):
        assert archive
        seed = KeptInput(f"{PURSUIT_NAME}:{name}", partial(archive.read, name))
        found[name.rpartition("/")[0]].append(seed)
    return found


def _queue(out: Path) -> list[KeptInput]:
    """The newest first."""
    folder, names = f"{WORKER_FOLDER}/queue", []
    with suppress(OSError):
        names = sorted(name for name in os.listdir(out / folder) if name.startswith("id:"))  # noqa: PTH208
    return [KeptInput(f"{folder}/{n}", (out / folder / n).read_bytes) for n in reversed(names)]


def open_pursuits(out: Path) -> ZipFile | None:
    try:
        return ZipFile(out / PURSUIT_NAME)
    except Exception:  # a damaged zip has errors of many kinds
        return None


def kept_inputs(
    campaign: StoredCampaign, targets: Sequence[TargetStatus], archive: ZipFile | None
) -> list[KeptInput]:
    """The targets' own, and then their pursuits' seeds by turns with the queue."""
    out, pursued = campaign.out, _pursued(archive)
    own = [
        KeptInput(each.input, (out / each.input).read_bytes, arguments_of(each))
        for each in targets
        if each.input
    ]
    steps = [step for each in targets for step in campaign.last_steps(each)]
    places = dict.fromkeys(step.location for step in steps)
    near = list(_in_turns([pursued.pop(place) for place in places if place in pursued]))
    others = _in_turns([_queue(out), list(_in_turns(list(pursued.values())))])
    ordered = [*own, *_in_turns([near[::2], near[1::2], list(others)])]
    return list({(each.name, each.arguments): each for each in ordered}.values())
