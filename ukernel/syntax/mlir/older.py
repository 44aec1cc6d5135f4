"""The spellings in older posts about MLIR, and what each is called today."""

import re

from ukernel.ir.errors import InvalidProgram, Position
from ukernel.syntax.tokens import Token, Tokens

# The standard dialect, which needed no prefix, was split into these. `old=new` marks a new name.
_HEIRS = {
    "arith": """addf addi and=andi bitcast ceildivi_signed=ceildivsi cmpf cmpi constant divf
        divi_signed=divsi divi_unsigned=divui divis=divsi diviu=divui floordivi_signed=floordivsi
        fpext=extf fptosi fptoui fptrunc=truncf index_cast maxf=maximumf maxsi maxui minf=minimumf
        minsi minui mulf muli negf or=ori remf remi_signed=remsi remi_unsigned=remui remis=remsi
        remiu=remui select sexti=extsi shift_left=shli shift_right_signed=shrsi
        shift_right_unsigned=shrui sitofp subf subi trunci uitofp xor=xori zexti=extui""",
    "cf": "assert br cond_br switch",
    "func": "call call_indirect return",
    "math": "absf ceilf=ceil copysign cos exp floorf=floor fmaf=fma log powf rsqrt sin sqrt tanh",
    "memref": "alloc alloca dealloc load memref_cast=cast store subview view",
    "tensor": """dynamic_tensor_from_elements=generate extract_element=extract
        subtensor=extract_slice subtensor_insert=insert_slice tensor_cast=cast
        tensor_from_elements=from_elements yield""",
}
_STANDARD = {
    entry.partition("=")[0]: f"{dialect}.{entry.rpartition('=')[2]}"
    for dialect, entries in _HEIRS.items()
    for entry in entries.split()
}
_RENAMED = {
    "arith.addui_carry": "arith.addui_extended",
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "linalg.init_tensor": "tensor.empty",
    "linalg.pad_tensor": "tensor.pad",
    "linalg.tensor_collapse_shape": "tensor.collapse_shape",
    "linalg.tensor_expand_shape": "tensor.expand_shape",
    "llvm.mlir.null": "llvm.mlir.zero",
    "math.abs": "math.absf",
    "memref.buffer_cast": "bufferization.to_buffer",
    "memref.tensor_load": "bufferization.to_tensor",
    "scf.foreach_thread": "scf.forall",
    "spirv.constant": "spirv.Constant",
    "spirv.loop": "spirv.mlir.loop",
    "spirv.selection": "spirv.mlir.selection",
    "spirv.undef": "spirv.Undef",
    "spirv._merge": "spirv.mlir.merge",
    "tensor_load": "bufferization.to_tensor",
}
# These changed in more than their name.
_REPLACED = {
    "linalg.indexed_generic": "linalg.generic, with linalg.index for the indices",
    "splat": "vector.broadcast or tensor.splat",
    "tensor_store": "bufferization.materialize_in_destination",
}
# These kept their name. Each is told by how its text began: an opening bracket, or a string.
_REWRITTEN = {
    ("linalg.copy", "("): "ins(%a : memref<2xi8>) outs(%b : memref<2xi8>)",
    ("linalg.fill", "("): "ins(%x : i8) outs(%m : memref<2xi8>)",
    ("vector.reduction", '"'): "<add>, %v : vector<2xi8> into i8",
}
_MAY_NEED_RESPELLING = re.compile(r"spv\.|!llvm\.[idf]|(?<![.\w])func[ \t\"]|builtin\.func")
_LLVM_NUMBER = re.compile(r"!llvm\.(i[0-9]+|float|double)")


def respell(tokens: Tokens) -> None:
    """Renew the old names that may stand outside a function, or in a type."""
    if _MAY_NEED_RESPELLING.search(tokens.text):
        tokens.respell(_token_today)


def _token_today(token: Token, following: Token) -> str | None:
    text = token.text
    if text in ("func", "builtin.func"):
        return "func.func" if following.kind in ("symbol", "word") else None
    if token.kind in ("word", "bang", "hash") and text.lstrip("!#").startswith("spv."):
        return text.replace("spv.", "spirv.", 1)
    if number := _LLVM_NUMBER.fullmatch(text):
        return {"float": "f32", "double": "f64"}.get(number[1], number[1])
    return None


def name_today(spelling: str, tokens: Tokens, position: Position) -> str:
    """For an op whose name has just been taken. A name that was never in use stays as it is."""
    name = spelling.removeprefix("std.")
    if name in _REPLACED:
        message = f"{spelling} is from an older MLIR. Today it is {_REPLACED[name]}."
        raise InvalidProgram(message, position)
    if name == "dim":
        ahead = (tokens.peek(count).text for count in range(8))
        return "tensor.dim" if "tensor" in ahead else "memref.dim"
    if name.startswith(("loop.", "spv.")):
        name = name.replace("loop.", "scf.", 1).replace("spv.", "spirv.", 1)
        return _RENAMED.get(name, name)
    return _STANDARD.get(name) or _RENAMED.get(name, spelling)


def refuse_older_form(name: Token, following: Token) -> None:
    if today := _REWRITTEN.get((name.text, following.text[:1])):
        message = f"this form is from an older MLIR. Today it is {name.text} {today}."
        raise following.invalid(message)
