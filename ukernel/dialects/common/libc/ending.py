"""abort, a failed assert, and Rust's panics. Each is an abort, which is not UB."""

import re

from ukernel.dialects.common.libc.call import Call, V, defines
from ukernel.dialects.common.libc.printing import Text, string, write
from ukernel.ir.types import I64

# What Rust prints, by the name of the function that panics.
_PANICS = {
    "panic_const_add_overflow": "attempt to add with overflow",
    "panic_const_sub_overflow": "attempt to subtract with overflow",
    "panic_const_mul_overflow": "attempt to multiply with overflow",
    "panic_const_div_overflow": "attempt to divide with overflow",
    "panic_const_rem_overflow": "attempt to calculate the remainder with overflow",
    "panic_const_neg_overflow": "attempt to negate with overflow",
    "panic_const_shl_overflow": "attempt to shift left with overflow",
    "panic_const_shr_overflow": "attempt to shift right with overflow",
    "panic_const_div_by_zero": "attempt to divide by zero",
    "panic_const_rem_by_zero": "attempt to calculate the remainder with a divisor of zero",
    "panic_bounds_check": "index out of bounds",
    r"slice_\w*index\w*_fail": "slice index out of range",
    "option13unwrap_failed": "called `Option::unwrap()` on a `None` value",
    "option13expect_failed": "called `Option::expect()` on a `None` value",
    "result13unwrap_failed": "called `Result::unwrap()` on an `Err` value",
    "assert_failed": "assertion failed",
}


@defines("abort stack_chk_fail")
def abort(c: Call) -> None:
    c.flow.abort("abort()" if c.name == "abort" else "stack smashing detected")


@defines("assert_fail assert_rtn")
def assert_fail(c: Call, condition: V, file: V, line: V, function: V) -> None:
    """It says on stderr what glibc says, but for the program's name."""
    if c.name == "assert_rtn":  # As macOS has it.
        condition, function = function, condition
    place = [string(c, file), Text(":"), Text("%u", [c.resize(line, I64)]), Text(": ")]
    claim = [Text(": Assertion `"), string(c, condition), Text("' failed.\n")]
    write(c, [*place, string(c, function), *claim], "stderr")
    c.flow.abort("assertion failed")


@defines("panic")
def panic(c: Call) -> None:
    name = c.site.callee.name
    message = next((text for each, text in _PANICS.items() if re.search(each, name)), None)
    c.flow.abort(f"panic: {message}" if message else "panic")
