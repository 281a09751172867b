"""The executable that the solver traces. It holds no targets: each request names its own."""

from leofuzz._resources import TRACER
from leofuzz._static.executables import Variant
from leofuzz._toolchain import cache

# The pass promotes variables to registers itself. More optimisation would take longer than the
# few runs of this executable could repay.
TRACING = Variant(
    "trace",
    "Compiling the program for the solver",
    ("-O0",),
    lambda toolchain: cache.compiled(toolchain, TRACER).link_flags,
    (TRACER,),
)

# What the tracer's slowdown is measured against: `qsym_bridge.tracer.Tracer` runs either.
UNTRACED = Variant("confirm", "Compiling the program without tracing", ("-O0",), lambda _: [])
