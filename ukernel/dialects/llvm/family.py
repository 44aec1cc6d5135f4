"""How an op of LLVM is defined for both of its spellings at once.

    ops = Family(__name__)
    ops.instruction("add", arithmetic.add, PURE_COMMUTATIVE, BINARY, "nuw nsw")
    ops.intrinsic("smax", arithmetic.signed_max, PURE_COMMUTATIVE, Signature("anyint ($0, $0)"))

The first gives `add` in LLVM IR and `llvm.add` in MLIR. The second gives `@llvm.smax.*` and
`llvm.intr.smax`, and needs no forms, since they follow from its signature. An intrinsic whose
meaning is its own is that meaning's function, under `@ops.on_numbers`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ukernel.dialects.llvm.forms import Forms, IntrinsicCall, intrinsic_format
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language, Meaning
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import ALWAYS, Condition, Traits
from ukernel.semantics.machine import NumberFunction, on_numbers
from ukernel.syntax.mlir.form import Form

if TYPE_CHECKING:
    from ukernel.syntax.llvm.calls import CallSite

# An intrinsic that computes a number cannot break these promises, or gets only poison if it does.
_NEVER_UB = {
    *("range", "nofpclass", "signext", "zeroext", "noext", "inreg"),
    *("memory", "mustprogress", "nocallback", "nofree", "norecurse", "nosync", "nounwind"),
    *("speculatable", "willreturn"),
}


def _cannot_break_a_promise(op: Op) -> bool:
    lists = (op.promises.whole, op.promises.result, *op.promises.arguments)
    return all(promise.name in _NEVER_UB for promises in lists for promise in promises)


_UNLESS_PROMISED = Condition(
    "unless an attribute of the call, such as noundef, can make it UB", _cannot_break_a_promise
)


def _listed(specimen: str) -> list[str]:
    return [specimen] if specimen else []


class Family:
    """The ops that one module defines.

    `Dialect.define` says what specimens and twins are. Here they are written in LLVM IR, and the
    MLIR op is tested on the same types and attributes. If that will not do, give it its own.
    """

    def __init__(self, module: str) -> None:
        self.in_ir = Dialect(Language.LLVM, "llvm-ir", module)
        self.in_mlir = Dialect(Language.MLIR, "llvm", module)

    def instruction(
        self,
        name: str,
        meaning: Meaning,
        traits: Traits,
        forms: Forms,
        flags: str = "",
        *,
        mlir_name: str = "",
        mlir_flags: str | None = None,
        specimen: str = "",
        mlir_specimen: str = "",
        twins: str = "",
    ) -> None:
        """Ops that share a keyword differ in a second word of their name, as `br i1` does."""
        self.in_ir.define(
            name, meaning, forms.in_ir, traits, flags, specimens=_listed(specimen), twins=twins
        )
        if forms.in_mlir:
            spelling = f"llvm.{mlir_name or name}"
            flags = flags if mlir_flags is None else mlir_flags
            self.in_mlir.define(
                spelling, meaning, forms.in_mlir, traits, flags, specimens=_listed(mlir_specimen)
            )

    def intrinsic(
        self,
        name: str,
        meaning: Meaning,
        traits: Traits,
        signature: Signature | None = None,
        flags: str = "",
        *,
        in_mlir: Form | bool = True,
        upgrade: Callable[[CallSite], CallSite] | None = None,
        takes_bundles: bool = False,
        specimen: str = "",
        mlir_specimen: str = "",
    ) -> None:
        """The signature may be left out if it is the meaning's type rule.

        `in_mlir` is False if we have the op only in LLVM IR, or a form if MLIR gives it one of its
        own. `upgrade` may change a call before it becomes an op, as from an older LLVM's syntax.
        """
        declared = signature or meaning.type_rule
        assert isinstance(declared, Signature)
        flags = " ".join([*declared.flags, flags])
        if in_mlir:
            form = intrinsic_format(declared) if in_mlir is True else in_mlir
            self.in_mlir.define(
                f"llvm.intr.{name}", meaning, form, traits, flags, specimens=_listed(mlir_specimen)
            )
        if traits.speculatable is ALWAYS:
            traits = replace(traits, speculatable=_UNLESS_PROMISED)
        call = IntrinsicCall(declared, upgrade, takes_bundles)
        self.in_ir.define(f"llvm.{name}", meaning, call, traits, flags, specimens=_listed(specimen))

    def on_numbers(
        self, name: str, signature: Signature, traits: Traits, *, signed: bool = False
    ) -> Callable[[NumberFunction], None]:
        """Add an intrinsic whose meaning is the decorated function, and has the same name."""
        declare = on_numbers(name, signature, signed=signed)
        return lambda function: self.intrinsic(name, declare(function), traits)
