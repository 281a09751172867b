"""Reads users' text files."""

import json
import os
from pathlib import Path

from leofuzz._errors import InputError


def read_user_text(
    path: Path, what: str, most_mib: int = 16, *, keeps_line_ends: bool = False
) -> str:
    """Reads text as editors and shells save it. Bytes that are not UTF-8 survive as surrogates."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > most_mib << 20 else file.read((most_mib << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}. Check the path.") from None
    if max(size, len(data)) > most_mib << 20:
        raise InputError(
            f"{what} {path} is over the limit of {most_mib} MiB. Is it the right file?"
        )
    # It goes by the byte order mark, or by zeros in the first two bytes, which UTF-8 text lacks.
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "surrogateescape" if "utf-8" in encoding else "replace")
    return text if keeps_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")
