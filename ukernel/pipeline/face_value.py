"""A program taken at face value: without the promises that clang made of C's rules.

Then a signed sum wraps, memory has no types, and an endless loop just runs. That is what a student
expects of the hardware, and so it shows which step first counts on a promise. It is an
illustration, and no verdict rests on it.
"""

from dataclasses import replace

from ukernel.api.program import Program
from ukernel.ir.promises import PromiseList, Promises
from ukernel.ir.target.abi import CONVENTION
from ukernel.rewriting.ops import drop_flags, erase

# These say how a value is passed, and are no promises.
_KEPT = ("byval", "sret", "signext", "zeroext", "inreg", "null_pointer_is_valid", CONVENTION)
_ONLY_PROMISES = ("lifetime.start", "lifetime.end", "assume")


def at_face_value(program: Program) -> Program:
    copy = Program(program.text)
    for function in copy._module.functions.values():
        if not function.body.blocks:
            continue
        function.promises = _stripped(function.promises)
        for op in list(function.body.walk()):
            op.promises = _stripped(op.promises)
            op.attributes.pop("mustprogress", None)
            drop_flags(op, keep=["volatile"])
            if op.name in _ONLY_PROMISES:
                erase(op)
    return copy


def _stripped(promises: Promises) -> Promises:
    def kept(some: PromiseList) -> PromiseList:
        return tuple(promise for promise in some if promise.name in _KEPT)

    arguments = tuple(map(kept, promises.arguments))
    return replace(
        promises, whole=kept(promises.whole), result=kept(promises.result), arguments=arguments
    )
