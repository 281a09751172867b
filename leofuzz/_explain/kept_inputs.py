"""The campaign's inputs, in the order in which they are worth running again."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from zipfile import ZipFile

from leofuzz._explain.stored import StoredCampaign
from leofuzz._output.argument_sets import OWN, ArgumentSet
from leofuzz._output.folder import PURSUIT_NAME, WORKER_FOLDER
from leofuzz._output.status import TargetStatus

_Searched = tuple[str, ...] | None  # arguments, unless they are the user's


@dataclass(frozen=True)
class KeptInput:
    name: str
    read: Callable[[], bytes]  # it may fail, since a running campaign changes its files
    searched: _Searched = None


_ByPlace = dict[str, list[KeptInput]]  # by their step's line


def _in_turns(lists: Sequence[Sequence[KeptInput]]) -> Iterator[KeptInput]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))


def _pursued(out: Path, name: Path, searched: _Searched, stack: ExitStack) -> _ByPlace:
    """Those that hold a record are stored last, and come first here."""
    try:
        archive = stack.enter_context(ZipFile(out / name))
    except Exception:  # a damaged zip has errors of many kinds
        return {}
    found = defaultdict(list)
    for member in reversed(archive.namelist()):
        seed = KeptInput(f"{name}:{member}", partial(archive.read, member), searched)
        found[member.rpartition("/")[0]].append(seed)
    return found


def _queue(out: Path, folder: Path, searched: _Searched) -> list[KeptInput]:
    """The newest first."""
    paths = sorted((out / folder).glob("id:*"), reverse=True)
    return [KeptInput(str(folder / path.name), path.read_bytes, searched) for path in paths]


def _of_argument_set(
    campaign: StoredCampaign, targets: Sequence[TargetStatus], one: ArgumentSet, stack: ExitStack
) -> list[KeptInput]:
    """The targets' pursuits' seeds, by turns with the queue."""
    out, folder = campaign.out, one.folder(Path())
    searched = None if one.number == OWN else one.arguments
    pursued = _pursued(out, folder / PURSUIT_NAME, searched, stack)
    steps = [step for each in targets for step in campaign.last_steps(each)]
    places = dict.fromkeys(step.location for step in steps)
    near = list(_in_turns([pursued.pop(place) for place in places if place in pursued]))
    queue = _queue(out, folder / WORKER_FOLDER / "queue", searched)
    others = _in_turns([queue, list(_in_turns(list(pursued.values())))])
    return list(_in_turns([near[::2], near[1::2], list(others)]))


def kept_inputs(
    campaign: StoredCampaign, targets: Sequence[TargetStatus], stack: ExitStack
) -> list[KeptInput]:
    """The targets' own first. Each runs with the arguments that it was kept for."""
    assert campaign.record
    own = [
        KeptInput(each.input, (campaign.out / each.input).read_bytes, campaign.searched_for(each))
        for each in targets
        if each.input
    ]
    wanted = set(map(campaign.searched_for, targets))
    searched = [s for s in campaign.record.argument_sets if s.arguments in wanted]
    sets = (*searched, ArgumentSet(OWN, campaign.record.invocation.arguments))
    others = _in_turns([_of_argument_set(campaign, targets, each, stack) for each in sets])
    return list({(each.name, each.searched): each for each in chain(own, others)}.values())
