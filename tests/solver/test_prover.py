import gc

import z3

from qsym_bridge.prover import Prover
from qsym_bridge.records import Limits


def divisions(words):
    declarations = "".join(f"(declare-const b{n} (_ BitVec 8))" for n in range(8 * words))
    first, *others = (
        f"(concat {' '.join(f'b{8 * word + n}' for n in range(8))})" for word in range(words)
    )
    term = first
    for other in others:
        term = f"(bvadd (bvudiv (bvmul {term} {other}) {first}) {other})"
    return f"{declarations}(assert (= {term} (_ bv1 64)))"


def test_a_hard_query_leaves_no_memory_behind():
    limits = Limits(query_cpu_s=600)
    prover = Prover(limits, lambda _: None)
    assert prover.ask(divisions(1), 2_000_000).values
    gc.collect()
    before = z3.Z3_get_estimated_alloc_size()
    prover.ask(divisions(8), 2_000_000)
    assert z3.Z3_get_estimated_alloc_size() - before < 8 << 20
