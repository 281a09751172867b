"""Makes an input shorter for as long as it stays alike."""

from collections.abc import Callable, Iterator

_EVERY_OFFSET_BYTES = 64  # a guess


def shorter_inputs(data: bytes, is_alike: Callable[[bytes], bool]) -> Iterator[bytes]:
    """Cuts the end off first, which moves nothing, and then ever smaller blocks out."""
    sizes = [1 << power for power in reversed(range(len(data).bit_length()))]
    for size in sizes:
        if size <= len(data) and is_alike(data[:-size]):
            yield (data := data[:-size])
    for size in sizes:
        start = len(data) - size
        while start >= 0:
            if is_alike(candidate := data[:start] + data[start + size :]):
                yield (data := candidate)
                start -= size
            else:
                start -= 1 if len(data) <= _EVERY_OFFSET_BYTES else size
