"""For a pass that is about to use a value where undef or poison would do more harm than before."""

from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Op, Value
from ukernel.rewriting.ops import OpBuilder


def frozen(value: Value, before: Op, well_defined: WellDefinedValues) -> Value:
    """The value as one number. It gets a freeze only if it needs one."""
    return value if value in well_defined else OpBuilder(before).freeze(value)
