"""The programs of `first_run`: a small one and a large one, with the stacks of known crashes."""

from benchmarks.recipes import Archive, Program, Recipe, Source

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
        makes=(("-e", "-f", "unix/Makefile", _UNZIP_FLAGS, "unzip"),),  # -e lets CC through
        executable="unzip",
    ),
    args=("-P", "x", "-t", "@@"),
    sites=(),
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
        ),
        makes=(("libxml2.la", "xmllint"),),
        executable="xmllint",
    ),
    args=("--nonet", "--noout", "--schema", "@@", "@@"),
    sites=(),
)

_TO_ARCHIVE = "process_zipfiles process.c:401, unzip unzip.c:1253, main unzip.c:720"
_TO_MEMBERS = f"do_seekable process.c:987, {_TO_ARCHIVE}"
_TO_MEMBER = (
    "extract_or_test_member extract.c:1982, extract_or_test_entrylist extract.c:1576, "
    f"extract_or_test_files extract.c:584, {_TO_MEMBERS}"
)

# Innermost frame first.
STACKS = {
    UNZIP: (
        f"crc32 crc32.c:718, TestExtraField extract.c:2162, {_TO_MEMBER}",
        "makeint64 fileio.c:2459, getZip64Data process.c:1928, do_string fileio.c:2298, "
        f"extract_or_test_files extract.c:501, {_TO_MEMBERS}",
        "memextract extract.c:2285, test_compr_eb extract.c:2236, "
        f"TestExtraField extract.c:2066, {_TO_MEMBER}",
        f"list_files list.c:342, do_seekable process.c:984, {_TO_ARCHIVE}",
    ),
    XMLLINT: (
        "xmlSchemaFixupComplexType xmlschemas.c:18639, xmlSchemaFixupComponents "
        "xmlschemas.c:21308, xmlSchemaParse xmlschemas.c:21496, main xmllint.c:3689",
        "xmlSchemaBubbleIDCNodeTables xmlschemas.c:23777, xmlSchemaValidatorPopElem "
        "xmlschemas.c:26657, xmlSchemaVDocWalk xmlschemas.c:28267, xmlSchemaVStart "
        "xmlschemas.c:28377, xmlSchemaValidateDoc xmlschemas.c:28455, parseAndPrintFile "
        "xmllint.c:2946, main xmllint.c:3817",
        "xmlSnprintfElements valid.c:5277, xmlValidateElementContent valid.c:5557, "
        "xmlValidateOneElement valid.c:6256, xmlSAX2EndElementNs SAX2.c:2456, xmlParseEndTag2 "
        "parser.c:9740, xmlParseElementEnd parser.c:10151, xmlParseElement parser.c:10000, "
        "xmlParseDocument parser.c:10824, xmlDoRead parser.c:15171, xmlCtxtReadFile "
        "parser.c:15416, parseAndPrintFile xmllint.c:2410, main xmllint.c:3817",
        "xmlSchematronFormatReport schematron.c:1319, xmlSchematronReportSuccess "
        "schematron.c:1399, xmlSchematronRunTest schematron.c:1650, xmlSchematronValidateDoc "
        "schematron.c:1727, parseAndPrintFile xmllint.c:2879, main xmllint.c:3817",
    ),
}
