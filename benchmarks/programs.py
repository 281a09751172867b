"""The benchmark's programs: Debian 12 source packages built without their security fixes."""

from benchmarks.recipes import Archive, Program, Recipe, Site, Source

XLS2CSV = Program(
    name="xls2csv",
    source=Source(
        package="catdoc",
        version="1:0.95-6~deb12u1",
        upstream=Archive(
            "catdoc_0.95.orig.tar.gz",
            "0d6ef66ff18d93915e62d77845194ba92bf49b60305c51f866a6f55421e37a79",
        ),
        debian=Archive(
            "catdoc_0.95-6~deb12u1.debian.tar.xz",
            "ae5c18a3be904ab23d5e7b30344d675b8a67ee5bba7223038cdd6f6ca4d9e226",
        ),
        kept_patches=("01-amd64_fixes.patch", "02-Makefile_fixes.patch"),
    ),
    recipe=Recipe(
        configure=("--disable-wordview",),
        # xls2csv reads its charset tables from the prefix on every run.
        makes=(("-C", "src", "xls2csv"), ("-C", "charsets", "install")),
        executable="src/xls2csv",
    ),
    args=("@@",),
    sites=(
        Site("ole.c:450", core=True),
        Site("xlsparse.c:493", core=True),
        Site("fileutil.c:124", core=True),
        Site("xlsparse.c:438", core=True),
        Site("numutils.c:15", "xlsparse.c:503", core=True),
        Site("numutils.c:22", "ole.c:254", core=True),
        Site("numutils.c:22", "ole.c:209", core=True),
        Site("numutils.c:23", "xlsparse.c:457", core=True),
        Site("numutils.c:22", "xlsparse.c:764"),
        Site("numutils.c:15", "xlsparse.c:243"),
        Site("xlsparse.c:202"),
    ),
)

SFCONVERT = Program(
    name="sfconvert",
    source=Source(
        package="audiofile",
        version="0.3.6-5+deb12u1",
        upstream=Archive(
            "audiofile_0.3.6.orig.tar.gz",
            "cdc60df19ab08bfe55344395739bb08f50fc15c92da3962fac334d3bff116965",
        ),
        debian=Archive(
            "audiofile_0.3.6-5+deb12u1.debian.tar.xz",
            "5b73f0250536ccded0d7530ecb7575387c306b9499aff2d56297abaa7a27d548",
        ),
        kept_patches=("01_gcc6.patch", "02_hurd.patch"),
    ),
    recipe=Recipe(
        configure=("--disable-shared", "--disable-docs", "--disable-examples", "--disable-flac"),
        makes=(("-C", "libaudiofile"), ("-C", "sfcommands", "sfconvert", "LIBS=-lstdc++ -lm")),
        executable="sfcommands/sfconvert",
    ),
    # sfconvert unlinks its output on failure, so this must never be /dev/null.
    args=("@@", "out.aiff", "format", "aiff"),
    sites=(
        Site("IMA.cpp:144", core=True),
        Site("BlockCodec.cpp:50", core=True),
        Site("BlockCodec.cpp:74", core=True),
        Site("G711.cpp:42", core=True),
        Site("G711.cpp:54", core=True),
        Site("IMA.cpp:188"),
        Site("MSADPCM.cpp:369"),
        Site("SimpleModule.h:264"),
        Site("SimpleModule.h:268"),
    ),
    guarded_lines=(
        "WAVE.cpp:285",
        "ModuleState.cpp:78",
        "printinfo.c:134",
        "MSADPCM.cpp:115",
        "sfconvert.c:327",
    ),
)

_TIFF_CODECS = ("zlib", "libdeflate", "jpeg", "old-jpeg", "jbig", "lerc", "lzma", "zstd", "webp")

TIFFCROP = Program(
    name="tiffcrop",
    source=Source(
        package="tiff",
        version="4.5.0-6+deb12u4",
        upstream=Archive(
            "tiff_4.5.0.orig.tar.bz2",
            "638f43d7dea33948d5dee7f39572fc0194d9cc3c74195de9dd26a4388a1f880a",
        ),
        debian=Archive(
            "tiff_4.5.0-6+deb12u4.debian.tar.xz",
            "4ee50a8cdf74a184d94e65a04f3c9de466cb0b74ef5393fb5ca65666fccb864b",
        ),
        kept_patches=(
            "add-a-tif_config.h-include.patch",
            "TIFFWriteDirectorySec_avoid_harmless_unsigned-integer-overflow.patch",
            "TIFFSetDirectory_avoid_harmless_unsigned-integer-overflow.patch",
            "no_smartquotes.patch",
        ),
    ),
    recipe=Recipe(
        configure=tuple(f"--disable-{part}" for part in ("shared", "cxx", *_TIFF_CODECS)),
        makes=(("-C", "port"), ("-C", "libtiff"), ("-C", "tools", "tiffcrop")),
        executable="tools/tiffcrop",
        needs_autoreconf=True,
    ),
    args=("-i", "-e", "divided", "-Z", "1:4,3:4", "-R", "90", "@@", "out.tif"),
    sites=(
        Site("tiffcrop.c:3753", core=True),
        Site("tiffcrop.c:3964", core=True),
        Site("tif_unix.c:345", "tiffcrop.c:3215", core=True),
        Site("tiffcrop.c:4082"),
    ),
    guarded_lines=(
        "tiffcrop.c:8594",
        "tiffcrop.c:7091",
        "tiffcrop.c:2826",
        "tif_lzw.c:744",
        "tif_luv.c:956",
    ),
)

STB_VORBIS = Program(
    name="stb_vorbis",
    source=Source(
        package="libstb",
        version="0.0~git20220908.8b5f1f3+ds-1",
        upstream=Archive(
            "libstb_0.0~git20220908.8b5f1f3+ds.orig.tar.xz",
            "6949c8ff9f86d982cff1b384f1301a731cbaf3b3fa4d1728c7b48a02386d31d8",
        ),
        debian=Archive(
            "libstb_0.0~git20220908.8b5f1f3+ds-1.debian.tar.xz",
            "5c10b002873398da74e690c03091e698c8d9aef126e2aa6b082504c648918cbe",
        ),
        kept_patches=(),
    ),
    # stb has no build system: its users compile its one file with their own.
    recipe=Recipe(
        configure=None,
        makes=(("stb_vorbis.o",),),
        executable="stb_vorbis_fuzzer",
        harness="decode_vorbis.c",
    ),
    args=("@@",),
    sites=(
        Site("stb_vorbis.c:966", core=True),
        Site("stb_vorbis.c:4214", core=True),
        Site("stb_vorbis.c:3670", core=True),
    ),
    guarded_lines=("stb_vorbis.c:3231", "stb_vorbis.c:4105"),
)

STB_IMAGE = Program(
    name="stb_image",
    source=STB_VORBIS.source,
    recipe=Recipe(
        configure=None, makes=(), executable="stb_image_fuzzer", harness="decode_image.c"
    ),
    args=("@@",),
    sites=(Site("stb_image.h:1180"), Site("stb_image.h:6740"), Site("stb_image.h:6880")),
)

GIF2RGB = Program(
    name="gif2rgb",
    source=Source(
        package="giflib",
        version="5.2.1-2.5+deb12u1",
        upstream=Archive(
            "giflib_5.2.1.orig.tar.gz",
            "31da5562f44c5f15d63340a09a4fd62b48c45620cd302f77a6d9acf0077879bd",
        ),
        debian=Archive(
            "giflib_5.2.1-2.5+deb12u1.debian.tar.xz",
            "efa4369de943f7918c2b0b049a125268937ab12039ea6ed01d34ab2125def0df",
        ),
        kept_patches=(),
    ),
    recipe=Recipe(configure=None, makes=(("gif2rgb", "OFLAGS="),), executable="gif2rgb"),
    args=("-1", "-o", "out.rgb", "@@"),
    sites=(Site("gif2rgb.c:298"),),
)

_FIRST_LIBRARIES = ("libiberty", "libsframe", "bfd", "opcodes")
_NOT_OBJDUMP = ("shared", "nls", "werror", "gdb", "gprofng", "gold", "ld", "gas", "gprof")

# For `scale` alone: it has no list of crashes.
OBJDUMP = Program(
    name="objdump",
    source=Source(
        package="binutils",
        version="2.40-2",
        upstream=Archive(
            "binutils_2.40.orig.tar.xz",
            "d78c2d2eb24a9be1e02f8854cb1bd435556d7f584fb6bfb6b07e6527d43fc41d",
        ),
        debian=Archive(
            "binutils_2.40-2.debian.tar.xz",
            "a71c03e51d7ac2be8d97daa29dc02e578978c8eeddfd51045502fd008cec8adc",
        ),
        kept_patches=(),
    ),
    recipe=Recipe(
        configure=(
            *(f"--disable-{part}" for part in _NOT_OBJDUMP),
            *("--without-zstd", "--without-debuginfod", "--with-system-zlib"),
        ),
        makes=(
            # Configuring is kept apart from compiling, and libctf's needs bfd compiled.
            (*(f"configure-{part}" for part in _FIRST_LIBRARIES), "MAKEINFO=true"),
            (*(f"all-{part}" for part in _FIRST_LIBRARIES), "MAKEINFO=true"),
            ("configure-libctf", "configure-binutils", "MAKEINFO=true"),
            ("all-libctf", "MAKEINFO=true"),
            ("-C", "binutils", "objdump"),
        ),
        executable="binutils/objdump",
    ),
    args=("-x", "-d", "-W", "@@"),
    sites=(),
)

PROGRAMS = {
    program.name: program
    for program in (XLS2CSV, SFCONVERT, TIFFCROP, GIF2RGB, STB_VORBIS, STB_IMAGE)
}
