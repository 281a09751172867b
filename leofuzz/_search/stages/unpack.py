"""Rewrites a seed's zlib and gzip streams as stored blocks, so that every stage sees into them."""

from itertools import islice

from leofuzz._engine.events import Unpacking
from leofuzz._schedule.scheduler import Turn
from leofuzz._search.compressed import compressed_streams
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import Stage

_MOST_STREAMS = 8  # of a seed; a guess


class UnpackStage(Stage):
    @staticmethod
    def is_enabled(search: Search) -> bool:
        return "streams" in search.strategy.binary.parts

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._unfinished: set[int] = set()

    def start_turn(self, turn: Turn) -> None:
        if not turn.is_first_here and turn.seed not in self._unfinished:
            return
        self._unfinished.discard(turn.seed)
        left_packed = 0
        for _ in range(_MOST_STREAMS):
            streams = compressed_streams(self.engine.content(turn.seed))
            if not (stream := next(islice(streams, left_packed, None), None)):
                return
            result = self.engine.unpack(turn.seed, stream.start, stream.end, stream.stored)
            left_packed += result is not Unpacking.IN_PLACE
            if result is Unpacking.IN_PLACE:
                self.search.rewritten.add(turn.seed)
            elif result is Unpacking.AGAIN:
                self._unfinished.add(turn.seed)
