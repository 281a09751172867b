"""What a program's link needs besides its IR. P.bc holds it, as a string of metadata."""

import base64
import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from leofuzz._errors import InputError

# Bitcode stores metadata strings as plain bytes, so this finds one without a parser.
_STORED = re.compile(rb"leofuzz-link-1:([A-Za-z0-9+/=]*);")


@dataclass(frozen=True)
class NativeObject:
    """An object without IR, such as one made from assembly."""

    name: str
    data: bytes
    is_member: bool  # of an archive, and so linked only if something needs it


@dataclass(frozen=True)
class LinkInfo:
    flags: tuple[str, ...] = ()
    objects: tuple[NativeObject, ...] = ()
    # The project's shared libraries: the path and the fingerprint of each.
    libraries: dict[str, int] = field(default_factory=dict)
    # For code that the program loads: what it and those libraries export, and where they search.
    exports: tuple[str, ...] = ()
    run_path: tuple[str, ...] = ()


def merge(infos: Iterable[LinkInfo]) -> LinkInfo:
    """Libraries that share an object bring it once."""
    flags: list[str] = []
    objects: dict[bytes, NativeObject] = {}
    libraries: dict[str, int] = {}
    exports: list[str] = []
    run_path: list[str] = []
    for info in infos:
        flags += info.flags
        libraries |= info.libraries
        exports += info.exports
        run_path += info.run_path
        for each in info.objects:
            if each.data not in objects or not each.is_member:
                objects[each.data] = each
    return LinkInfo(
        tuple(flags), tuple(objects.values()), libraries, tuple(exports), tuple(run_path)
    )


def encode(info: LinkInfo) -> bytes:
    objects = [(o.name, base64.b64encode(o.data).decode(), o.is_member) for o in info.objects]
    return json.dumps([info.flags, objects, info.libraries, info.exports, info.run_path]).encode()


def decode(data: bytes) -> LinkInfo:
    flags, objects, libraries, *names = json.loads(data)
    natives = (NativeObject(name, base64.b64decode(text), lazy) for name, text, lazy in objects)
    return LinkInfo(tuple(flags), tuple(natives), dict(libraries), *map(tuple, names))


def as_module(info: LinkInfo) -> bytes:
    text = base64.b64encode(zlib.compress(encode(info)))
    return b'!leofuzz.link = !{!0}\n!0 = !{!"leofuzz-link-1:' + text + b';"}\n'


def stored_in(bitcode: bytes) -> LinkInfo:
    """An empty one for bitcode that the wrapper did not make."""
    try:
        texts = _STORED.findall(bitcode)
        return merge(decode(zlib.decompress(base64.b64decode(text))) for text in texts)
    except (ValueError, TypeError, zlib.error):
        raise InputError("the bitcode's link flags are damaged. Link the program again.") from None
