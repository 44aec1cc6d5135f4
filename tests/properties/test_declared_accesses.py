"""The analyses know only the accesses that an op declares, so its meaning must make no others."""

from dataclasses import replace

from ukernel import syntax
from ukernel.analysis.memory.accesses import accesses_of
from ukernel.engines.planning.lowering import Lowering
from ukernel.hunter.specimens import specimens
from ukernel.ir.errors import NotModeled
from ukernel.ir.registry import Language, all_ops
from ukernel.ir.types import holds_pointers
from ukernel.semantics import steps
from ukernel.semantics.settings import Semantics

WRITES = {
    steps.Read: {False},
    steps.Move: {False, True},
    **{kind: {True} for kind in (steps.Write, steps.Fill, steps.Clear)},
}


def written_steps(function):
    """All of them: a plan would drop a read whose result is not used."""
    nodes = [Lowering(function, Semantics()).entry]
    for node in nodes:
        yield from node.steps
        nodes += {jump.target for jump in node.exit.jumps} - set(nodes)


def undeclared(function):
    """The ops that take a pointer, and read or write without saying so."""
    return {
        step.op.spelling
        for step in written_steps(function)
        if type(step) in WRITES and any(holds_pointers(each.type) for each in step.op.operands)
        if not WRITES[type(step)] <= {access.writes for access in accesses_of(step.op)}
    }


def defined_functions(text):
    return [f for f in syntax.read(text).functions.values() if not f.is_declaration]


def test_every_op_declares_what_its_meaning_reads_and_writes():
    seen = set()
    for definition in all_ops().values():
        if definition.meaning.on_numbers or definition.language is Language.SPIRV:
            continue
        if definition.language is Language.MLIR and not definition.spelling.startswith("llvm."):
            continue
        for text in specimens(definition, with_constants=False)[:1]:
            for function in defined_functions(text):
                try:
                    assert not undeclared(function)
                except NotModeled:
                    continue
                seen.add(definition.meaning.name)
    assert {"load", "store", "memcpy", "memmove", "memset"} <= seen


def test_a_missing_declaration_is_noticed():
    (function,) = defined_functions("define void @f(ptr %p) {\n store i8 0, ptr %p\n ret void\n}")
    op = function.body.entry.ops[0]
    op.definition = replace(op.definition, meaning=replace(op.definition.meaning, accesses=()))
    assert undeclared(function) == {"store"}
