"""Redundant freeze elimination: `freeze x` is just x, if x is certain to be a plain number.

Any other freeze must stay. Without it, the users would see the undef or poison that it stopped.
"""

from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Function
from ukernel.ir.traits import has_no_effects
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import erase, replace_uses
from ukernel.rewriting.remarks import declined, did


@compiler_pass("drop-freeze", unsound_options={"always": "Delete every freeze."})
def drop_freezes(function: Function, *, always: bool = False) -> None:
    """Delete each freeze whose operand cannot be undef or poison."""
    well_defined = WellDefinedValues()
    for freeze in [op for op in function.body.walk() if op.name == "freeze"]:
        (value,) = freeze.operands
        # Code that is never reached may define a value by itself.
        if value is freeze.result or not has_no_effects(freeze):
            continue
        if value in well_defined:
            did(freeze, f"dropped the freeze of {mention(value)}, which is always a number")
        elif always:
            did(freeze, f"dropped the freeze of {mention(value)}, whatever that may be")
        else:
            declined(freeze, f"kept {mention(freeze)}: its operand may be undef or poison")
            continue
        replace_uses({freeze.result: value})
        erase(freeze)
