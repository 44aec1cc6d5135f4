"""The variables that C's library keeps for itself, such as errno.

A module gets one when a call first needs it. It is no part of the module's text.
"""

import re
from collections.abc import Hashable

from ukernel.ir.nodes import Global, Module, Op, Value
from ukernel.ir.registry import Language, definitions
from ukernel.ir.target.c_library import CHARACTER_CLASSES
from ukernel.ir.types import I8, I32, I64, POINTER, ArrayType, IntegerType, Type

ERRNO, NEXT_TOKEN, MESSAGES = "errno", "strtok.next", "strerror.messages"
ERRNO_LOCATION = "__errno_location"
ENOMEM, EINVAL, EDOM, ERANGE = 12, 22, 33, 34
ERROR_MESSAGES = {
    0: "Success",
    1: "Operation not permitted",
    2: "No such file or directory",
    5: "Input/output error",
    ENOMEM: "Cannot allocate memory",
    13: "Permission denied",
    EINVAL: "Invalid argument",
    EDOM: "Numerical argument out of domain",
    ERANGE: "Numerical result out of range",
}
ALL_MESSAGES = "".join(f"{message}\0" for message in ERROR_MESSAGES.values())

SETS_ERRNO = re.compile(r"(__isoc\d+_)?(strto(u?ll?|[df])|(sqrt|fmod)f?)")
_ALLOCATES = re.compile(r"(m|c|re)alloc|strn?dup")
# glibc's tables can be indexed by any char, signed or not.
_CHARACTERS = range(-128, 256)


def has_errno(module: Module) -> bool:
    """Whether the module can look at errno, or has been given one for its caller to look at."""
    can_look = "perror" in module.functions or ERRNO_LOCATION in module.functions
    return can_look or ERRNO in module.provided


def variables_used_by(callee: str, module: Module) -> list[str]:
    """errno is set only in a module that has one. A failed malloc sets it just for perror,
    since LLVM takes malloc to leave errno alone."""
    if SETS_ERRNO.fullmatch(callee) and has_errno(module):
        return [ERRNO]
    if _ALLOCATES.fullmatch(callee) and "perror" in module.functions:
        return [ERRNO]
    if callee.startswith("__ctype_"):
        return [f"{callee}.table", f"{callee}.start"]
    named = {ERRNO_LOCATION: [ERRNO], "perror": [ERRNO, MESSAGES], "strerror": [MESSAGES]}
    return {**named, "strtok": [NEXT_TOKEN]}.get(callee, [])


def provide(name: str, module: Module) -> Global:
    if name not in module.provided:
        value = _initial_value(name)
        is_constant = name not in (ERRNO, NEXT_TOKEN)
        module.provided[name] = Global(name, value.type, value, is_constant)
    return module.provided[name]


def _initial_value(name: str) -> Value:
    if name in (ERRNO, NEXT_TOKEN):
        return _literal("constant", I32 if name == ERRNO else POINTER, value=0)
    if name == MESSAGES:
        return _array(I8, list(ALL_MESSAGES.encode()))
    element = IntegerType(16) if "_b_" in name else I32
    if name.endswith(".start"):
        table = _literal("global", POINTER, symbol=name.replace(".start", ".table"))
        index = _literal("constant", I64, value=_CHARACTERS.index(0))
        return _literal("getelementptr", POINTER, table, index, element=element)
    if "_b_" in name:
        return _array(element, list(map(_class_bits, _CHARACTERS)))
    change = bytes.lower if "tolower" in name else bytes.upper
    return _array(I32, [2**32 - 1 if c == -1 else change(bytes([c % 256]))[0] for c in _CHARACTERS])


def _class_bits(character: int) -> int:
    """glibc numbers the bits as a big-endian machine would."""
    return sum(
        1 << (bit + 8) % 16
        for bit, ends in enumerate(CHARACTER_CLASSES.values())
        if any(low <= character <= high for low, high in zip(ends[::2], ends[1::2], strict=True))
    )


def _array(element: Type, numbers: list[int]) -> Value:
    return _literal("constant", ArrayType(len(numbers), element), value=tuple(numbers))


def _literal(name: str, type: Type, *operands: Value, **attributes: Hashable) -> Value:
    return Op(definitions(Language.LLVM)[name], operands, [type], attributes).result
