"""Debian's source packages with their own harnesses, and the patches that serve as changes.

A reverted fix is one whose text names a crash or a hang, in code that a harness seemed to call,
and that comes off the whole series cleanly. They are model-labelled, and were chosen before any
run.
"""

from dataclasses import dataclass

from benchmarks.recipes import Archive, Source


@dataclass(frozen=True)
class Project:
    """Its patches are given by the starts of their names."""

    name: str  # of its file in scripts/
    source: Source
    reverted: tuple[str, ...]
    harmless: tuple[str, ...]


_TINYEXR = Project(
    "tinyexr",
    Source(
        "tinyexr",
        "1.0.1+dfsg-4",
        Archive(
            "tinyexr_1.0.1+dfsg.orig.tar.xz",
            "9a3f6a755ef3839321efdd6909c6f3ca5bfc868154f230203492740196b99ea7",
        ),
        Archive(
            "tinyexr_1.0.1+dfsg-4.debian.tar.xz",
            "42b947257253efe9e18702c53d80e11b91667530cc52331b10eb6047738fdd43",
        ),
        kept_patches=(),
    ),
    reverted=("0006-CVE-2022-38529", "0007-CVE-2022-34300"),
    harmless=("0006-CVE-2022-38529", "0007-CVE-2022-34300"),
)

_JQ = Project(
    "jq",
    Source(
        "jq",
        "1.7.1-6+deb13u4",
        Archive(
            "jq_1.7.1.orig.tar.gz",
            "fc75b1824aba7a954ef0886371d951c3bf4b6e0a921d1aefc553f309702d6ed1",
        ),
        Archive(
            "jq_1.7.1-6+deb13u4.debian.tar.xz",
            "212a072699dfaaff63406ce9f846827ba00b048726f1c644d159cffb1008b067",
        ),
        kept_patches=(),
        suite="trixie",
    ),
    reverted=("CVE-2024-53427", "CVE-2024-23337", "CVE-2025-48060", "CVE-2026-39956"),
    harmless=("CVE-2025-48060", "CVE-2026-39956"),
)

_LIBARCHIVE = Project(
    "libarchive",
    Source(
        "libarchive",
        "3.7.4-4+deb13u1",
        Archive(
            "libarchive_3.7.4.orig.tar.xz",
            "f887755c434a736a609cbd28d87ddbfbe9d6a3bb5b703c22c02f6af80a802735",
        ),
        Archive(
            "libarchive_3.7.4-4+deb13u1.debian.tar.xz",
            "72da9703b642c6c9bc0432704f1ad14919c57f743336396b5f8aefaf9bf79874",
        ),
        kept_patches=(),
        suite="trixie",
    ),
    reverted=(
        "fix-OOB-in-rar-delta",
        "fix-OOB-in-rar-audio",
        "rar4-reader-protect",
        "CVE-2026-4111-2",
    ),
    harmless=("fix-OOB-in-rar-delta", "CVE-2026-4111-2"),
)

_LIBXML2 = Project(
    "libxml2",
    Source(
        "libxml2",
        "2.9.14+dfsg-1.3~deb12u6",
        Archive(
            "libxml2_2.9.14+dfsg.orig.tar.xz",
            "4fe913dec8b1ab89d13b489b419a8203176ea39e931eaa0d25b17eafb9c279e9",
        ),
        Archive(
            "libxml2_2.9.14+dfsg-1.3~deb12u6.debian.tar.xz",
            "f33a99a0018cbb94aadc3bf26661e401cb90dff856aa170faf7239151ee9b9ac",
        ),
        kept_patches=(),
    ),
    reverted=(
        "CVE-2022-40304",
        "schemas-Fix-null",
        "CVE-2023-28484",
        "CVE-2024-25062",
        "CVE-2025-32415",
    ),
    harmless=("CVE-2023-28484",),
)

_TIFF = Project(
    "tiff",
    Source(
        "tiff",
        "4.5.0-6+deb12u4",
        Archive(
            "tiff_4.5.0.orig.tar.bz2",
            "638f43d7dea33948d5dee7f39572fc0194d9cc3c74195de9dd26a4388a1f880a",
        ),
        Archive(
            "tiff_4.5.0-6+deb12u4.debian.tar.xz",
            "4ee50a8cdf74a184d94e65a04f3c9de466cb0b74ef5393fb5ca65666fccb864b",
        ),
        kept_patches=(),
    ),
    reverted=("CVE-2023-2731",),
    harmless=("CVE-2023-2731", "CVE-2025-9900"),
)

_LIBPNG = Project(
    "libpng",
    Source(
        "libpng1.6",
        "1.6.39-2+deb12u5",
        Archive(
            "libpng1.6_1.6.39.orig.tar.gz",
            "a00e9d2f2f664186e4202db9299397f851aea71b36a35e74910b8820e380d441",
        ),
        Archive(
            "libpng1.6_1.6.39-2+deb12u5.debian.tar.xz",
            "ab14906eda9fddf14cbb1e589b9ba7439c22e233dc3c5e3cf9356c9625565a82",
        ),
        kept_patches=(),
    ),
    reverted=(),
    harmless=("CVE-2026-33416-part2",),
)

PROJECTS = {each.name: each for each in (_TINYEXR, _JQ, _LIBARCHIVE, _LIBXML2, _TIFF, _LIBPNG)}
