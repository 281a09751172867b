"""Two programs with text input, and the files of each that lie behind its lexer."""

from pathlib import Path

from benchmarks.recipes import Archive, Program, Recipe, Source


def _program(name: str, source: Source, args: tuple[str, ...]) -> Program:
    makefile = Path(__file__).resolve().parent / "makefiles" / f"{name}.mk"
    recipe = Recipe(configure=None, makes=(("-f", str(makefile)),), executable=name)
    return Program(name, source, recipe, args, (), seed_folder=f"held_out/{name}", reads_text=True)


_MUJS = Source(
    package="mujs",
    version="1.3.2-1",
    upstream=Archive(
        "mujs_1.3.2.orig.tar.xz", "4886593fc688b0cdccd31e5ecbe5afe7ad1bee23aa69e667b871afd5dfc640c3"
    ),
    debian=None,
    kept_patches=(),
)
_TIDY = Source(
    package="tidy-html5",
    version="2:5.6.0-11",
    upstream=Archive(
        "tidy-html5_5.6.0.orig.tar.gz",
        "08a63bba3d9e7618d1570b4ecd6a7daa83c8e18a41c82455b6308bc11fe34958",
    ),
    debian=None,
    kept_patches=(),
)
_MUJS_FILES = ("array", "compile", "date", "function", "number", "object", "on", "run", "string")

DEEP_FILES = {
    _program("mujs", _MUJS, ("@@",)): (*(f"js{name}.c" for name in _MUJS_FILES), "regexp.c"),
    _program("tidy", _TIDY, ("-q", "@@")): ("attrs.c", "istack.c", "parser.c", "pprint.c"),
}
