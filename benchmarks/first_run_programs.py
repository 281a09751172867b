"""The programs of `first_run`: a small one and a large one, with the stacks of known crashes."""

from dataclasses import replace

from benchmarks.hard import programs as hard

# With one small seed each.
UNZIP, XMLLINT = (replace(each, seed_folder=None) for each in (hard.UNZIP, hard.XMLLINT))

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
