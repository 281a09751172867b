"""The hard suite's programs: Debian 12 source packages, built without the fixes of their bugs.

`make -e` lets the build's CC through, where the makefile or a quicker `configure` names another.
"""

from pathlib import Path

from benchmarks.recipes import Archive, Program, Recipe, Site, Source

_HERE = Path(__file__).resolve().parent


def _own_makefile(name: str, executable: str) -> Recipe:
    makes = (("-f", str(_HERE / "makefiles" / name)),)
    return Recipe(configure=None, makes=makes, executable=executable)


def _reports(name: str) -> Path:
    return _HERE / "reports" / name


ARJ = Program(
    name="arj",
    source=Source(
        package="arj",
        version="3.10.22-26",
        upstream=Archive(
            "arj_3.10.22.orig.tar.gz",
            "589e4c9bccc8669e7b6d8d6fcd64e01f6a2c21fe10aad56a83304ecc3b96a7db",
        ),
        debian=Archive(
            "arj_3.10.22-26.debian.tar.xz",
            "76405a7ff9da9783a6706bdca5108f453a5a89c3a5d9b9c7fefc0f09a062599b",
        ),
        kept_patches=(
            "001_arches_align.patch",
            "002_no_remove_static_const.patch",
            "003_64_bit_clean.patch",
            "004_parallel_build.patch",
            "005_use_system_strnlen.patch",
            "006_use_safe_strcpy.patch",
            "hurd_no_fcntl_getlk.patch",
            "security_format.patch",
            "doc_refer_robert_k_jung.patch",
            "gnu_build_fix.patch",
            "gnu_build_flags.patch",
            "gnu_build_strip.patch",
            "gnu_build_pie.patch",
            "self_integrity_64bit.patch",
            "security-traversal-dir.patch",
            "security-traversal-symlink.patch",
            "remove_build_date.patch",
            "reproducible_help_archive.patch",
            "gnu_build_cross.patch",
            "fix-time_t-usage.patch",
            "gnu_build_fix_autoreconf.patch",
        ),
    ),
    recipe=_own_makefile("arj.mk", "arj"),
    args=("t", "-+", "-y", "-i", "@@"),  # -+ ignores ARJ_SW, and -y answers questions.
    sites=(
        Site("decode.c:318"),  # CVE-2015-2782
        Site("decode.c:459"),  # Debian 783948
        Site("decode.c:465"),  # Debian 783948
    ),
    seed_folder="hard/arj",
    report_folder=_reports("arj"),
)

INDENT = Program(
    name="indent",
    source=Source(
        package="indent",
        version="2.2.12-4+deb12u3",
        upstream=Archive(
            "indent_2.2.12.orig.tar.xz",
            "b745a5dfc68f86a483d7f96dc1cda7aafd1e78ecba3c7d8ad304709e91e1defb",
        ),
        debian=Archive(
            "indent_2.2.12-4+deb12u3.debian.tar.xz",
            "f8559aac27a6415aa90dba42da1875baa99ea8fc1d1f6c8aa7f9b238303708b1",
        ),
        kept_patches=(
            "01-add-missing-shebang.patch",
            "02-restore-round-up-macro-and-adjust-initial-buffer-size.patch",
        ),
    ),
    recipe=_own_makefile("indent.mk", "src/indent"),
    args=("-npro", "-st", "@@"),  # Without -st it would rewrite its input.
    sites=(
        Site("lexi.c:251"),  # Debian 1049366
        Site("indent.c:231"),  # CVE-2023-40305
        Site("output.c:319"),  # CVE-2024-0911
    ),
    source_seeds=tuple(
        f"regression/input/{name}.c" for name in ("comments2", "do", "enum", "kr", "macro", "proto")
    ),
    reads_text=True,
    report_folder=_reports("indent"),
)

JQ = Program(
    name="jq",
    source=Source(
        package="jq",
        version="1.6-2.1+deb12u2",
        upstream=Archive(
            "jq_1.6.orig.tar.gz",
            "3ba940b97571c866923f0409678033d33b5a98758dfc174fad8397ed908bc4d9",
        ),
        debian=Archive(
            "jq_1.6-2.1+deb12u2.debian.tar.xz",
            "88498e8c917c09ddee251544b0525051551e6a0552c862625696a3e83469ae66",
        ),
        kept_patches=(),
    ),
    recipe=_own_makefile("jq.mk", "jq"),
    args=("-n", "-f", "@@"),  # The input is a jq program.
    sites=(
        Site("jv.c:832"),  # CVE-2025-48060
        Site("jv.c:357"),  # CVE-2024-23337
        Site("execute.c:561"),  # fixed by jq's commit 582717a7
    ),
    seed_folder="hard/jq",
    reads_text=True,
    report_folder=_reports("jq"),
)

_UNZIP_DEFINES = (  # Debian's, less bzip2
    *("UNIX", "ACORN_FTYPE_NFS", "WILD_STOP_AT_DIR", "LARGE_FILE_SUPPORT", "UNICODE_SUPPORT"),
    *("UNICODE_WCHAR", "UTF8_MAYBE_NATIVE", "NO_LCHMOD", "DATE_FORMAT=DF_YMD", "IZ_HAVE_UXUIDGID"),
    *("NOMEMCPY", "NO_WORKING_ISPRINT", "NO_EXCEPT_SIGNALS"),
)
_UNZIP_FLAGS = " ".join(("CF=-std=gnu89 -w -I.", *(f"-D{name}" for name in _UNZIP_DEFINES)))

UNZIP = Program(
    name="unzip",
    source=Source(
        package="unzip",
        version="6.0-28",
        upstream=Archive(
            "unzip_6.0.orig.tar.gz",
            "036d96991646d0449ed0aa952e4fbe21b476ce994abc276e49d30e686708bd37",
        ),
        debian=Archive(
            "unzip_6.0-28.debian.tar.xz",
            "e51364116c84739c591728ecc841113a914fa11358fd10ff0d6813524d811bb9",
        ),
        kept_patches=(
            "01-manpages-in-section-1-not-in-section-1l.patch",
            "02-this-is-debian-unzip.patch",
            "03-include-unistd-for-kfreebsd.patch",
            "04-handle-pkware-verification-bit.patch",
            "05-fix-uid-gid-handling.patch",
            "06-initialize-the-symlink-flag.patch",
            "08-allow-greater-hostver-values.patch",
        ),
    ),
    recipe=Recipe(
        configure=None,
        makes=(
            ("-e", "-f", "unix/Makefile", _UNZIP_FLAGS, "LF2=", "unzip"),
        ),  # LF2 would strip it.
        executable="unzip",
    ),
    args=("-P", "x", "-t", "@@"),
    sites=(
        Site("crc32.c:718"),  # CVE-2014-8139
        Site("fileio.c:2419"),  # CVE-2014-8140
        Site("extract.c:2285"),  # CVE-2014-9636
        Site("fileio.c:2459"),  # CVE-2014-8141
        Site("process.c:2504"),  # CVE-2022-0529
        Site("process.c:2460"),  # CVE-2022-0530
    ),
    seed_folder="hard/unzip",
    report_folder=_reports("unzip"),
)

_NOT_IN_XMLLINT = ("python", "http", "ftp", "zlib", "lzma", "icu", "modules", "threads")

XMLLINT = Program(
    name="xmllint",
    source=Source(
        package="libxml2",
        version="2.9.14+dfsg-1.3~deb12u6",
        upstream=Archive(
            "libxml2_2.9.14+dfsg.orig.tar.xz",
            "4fe913dec8b1ab89d13b489b419a8203176ea39e931eaa0d25b17eafb9c279e9",
        ),
        debian=Archive(
            "libxml2_2.9.14+dfsg-1.3~deb12u6.debian.tar.xz",
            "f33a99a0018cbb94aadc3bf26661e401cb90dff856aa170faf7239151ee9b9ac",
        ),
        kept_patches=(),
    ),
    recipe=Recipe(
        configure=(
            *(f"--disable-{part}" for part in ("shared", "maintainer-mode", "dependency-tracking")),
            *(f"--without-{part}" for part in _NOT_IN_XMLLINT),
            "CC=cc",
        ),
        makes=(("-e", "libxml2.la", "xmllint"),),
        executable="xmllint",
    ),
    # The file is the schema, and also the document that is checked against it.
    args=("--nonet", "--noout", "--schema", "@@", "@@"),
    sites=(
        Site("xmlschemas.c:14955"),  # OSS-Fuzz 51295
        Site("xmlschemas.c:18639"),  # CVE-2023-28484
        Site("xmlschemas.c:23777"),  # CVE-2024-56171
        Site("xmlschemas.c:23576"),  # CVE-2024-56171
    ),
    seed_folder="hard/xmllint",
    reads_text=True,
    report_folder=_reports("xmllint"),
)

YASM = Program(
    name="yasm",
    source=Source(
        package="yasm",
        version="1.3.0-4",
        upstream=Archive(
            "yasm_1.3.0.orig.tar.gz",
            "3dce6601b495f5b3d45b59f7d2492a340ee7e84b5beca17e48f862502bd5603f",
        ),
        debian=None,  # Not every mirror has it, and it is not needed.
        kept_patches=(),
    ),
    recipe=Recipe(
        configure=(
            *(f"--disable-{part}" for part in ("nls", "python", "dependency-tracking")),
            # Its table generators run during the build, and are not the program under test.
            *(f"{name}=cc" for name in ("CC", "CC_FOR_BUILD", "CCLD_FOR_BUILD")),
        ),
        makes=(("-e", "all"),),
        executable="yasm",
    ),
    args=("-f", "elf32", "-o", "out.o", "@@"),
    sites=(
        Site("intnum.c:415"),  # fixed by yasm's commit 84be2ee6
        Site("intnum.c:399"),  # 2cd3bb50
        Site("expr.c:1263"),  # CVE-2021-33454
        Site("expr.c:999"),  # 0dfac4d4
    ),
    source_seeds=(
        *(f"modules/objfmts/elf/tests/elf{name}.asm" for name in ("global", "abssect", "typesize")),
        *(f"modules/parsers/nasm/tests/{name}.asm" for name in ("equlocal", "strucalign")),
        "modules/parsers/gas/tests/bin/reptsimple.asm",
    ),
    reads_text=True,
    report_folder=_reports("yasm"),
)

HARD_PROGRAMS = {program.name: program for program in (ARJ, INDENT, JQ, UNZIP, XMLLINT, YASM)}
