"""Undoes what terminals, editors and mail do to a diff, and keeps the source's own text."""

import email
import os
import re

_HEADING = re.compile(r"(?m)^[ \t>]{0,16}@@ -\d")
# A terminal's escape, or a log's way to spell it.
_COLOURED = re.compile(r"(?m)^[ \t>]{0,16}([^\s>]{1,6}?)\[[0-9;]{0,40}m(?:@@ -\d|diff --git )")
_MARGIN = re.compile(r"(?m)^([ \t>]{1,16})--- .*\n\1\+\+\+ .*\n\1@@ ")
_MAIL = re.compile(r"(?m)^(?=From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d)")
_ENCODED = re.compile(r"(?mi)^Content-Transfer-Encoding: *(quoted-printable|base64)")


def _decoded(mail: str) -> str:
    if not (re.match(r"From |[\w-]+: ", mail) and _ENCODED.search(mail)):
        return mail
    parts = email.message_from_bytes(os.fsencode(mail)).walk()
    bodies = (
        each.get_payload(decode=True) for each in parts if "html" not in each.get_content_type()
    )
    return "".join(f"{os.fsdecode(body)}\n" for body in bodies if isinstance(body, bytes))


def _without_colours(lines: list[str], escape: str) -> list[str]:
    """Git and diff colour a row at its ends. An escape between those is the source's."""
    code = rf"{re.escape(escape)}\[[0-9;]{{0,40}}[mK]"
    row = re.compile(rf"(?:{code})*+(?!@@ |--- |\+\+\+ )[-+ ](?:{code}|\s)*+")
    plain = []
    for line in lines:
        start = match.end() if (match := row.match(line)) else len(line)
        pieces = re.split(f"({code})", line[start:])
        tail = ""
        while len(pieces) > 1 and not pieces[-1].strip():
            tail = pieces.pop() + tail
            pieces.pop()
        plain.append((re.sub(code, "", line[:start]) + "".join(pieces) + tail).rstrip("\r"))
    return plain


def diff_lines(text: str) -> list[str]:
    """As git splits them: a form feed or a lone CR ends no line."""
    text = text if "\n" in text else text.replace("\r", "\n")
    text = "".join(map(_decoded, _MAIL.split(text)))
    lines = [line.rstrip("\r").removeprefix("\ufeff") for line in text.split("\n")]
    if not _HEADING.search(text) and (coloured := _COLOURED.search(text)):
        lines = _without_colours(lines, coloured[1])
    text = "\n".join(lines)
    # As in an indented block of Markdown, or a quoted mail.
    if (margin := _MARGIN.search(text)) and not re.search(r"(?m)^\+\+\+ .*\n@@ ", text):
        return [line[len(margin[1]) :] for line in lines]
    return lines
