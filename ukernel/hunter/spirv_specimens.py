"""Specimens for SPIR-V's ops. They are written in the dialect, and serialized for the assembly."""

from __future__ import annotations

import re

from ukernel import syntax
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.passes.support.spirv_conversion import to_assembly
from ukernel.syntax.mlir import spirv_forms

_V, _PAIR, _P = "vector<2xi8>", "!spirv.struct<(i8, i8)>", "!spirv.ptr<i8, Function>"
_PV = f"!spirv.ptr<{_V}, Function>"
# A specimen takes as arguments those of these that it names, and makes the others.
_ARGUMENTS = {"a": "i8", "b": "i8", "c": "i1", "d": "i1", "mask": "vector<2xi1>"}
_MADE = {
    "v": f"spirv.Constant dense<[1, 2]> : {_V}",
    "p": f"spirv.Variable : {_P}",
    "pv": f"spirv.Variable : {_PV}",
}
_OPERANDS = {
    "Constant": "1 : i8",
    "Undef": ": i8",
    "Select": "%c, %a, %b : i1, i8",
    "UConvert": "%a : i8 to i16",
    "SConvert": "%a : i8 to i16",
    "Bitcast": f"%v : {_V} to i16",
    "CompositeConstruct": f"%a, %a : (i8, i8) -> {_V}",
    "CompositeExtract": "%mask[0 : i32] : vector<2xi1>",
    "CompositeInsert": f"%a, %v[0 : i32] : i8 into {_V}",
    "VectorShuffle": f"[0 : i32, 3 : i32] %v, %v : {_V}, {_V} -> {_V}",
    "VectorExtractDynamic": f"%v[%a] : {_V}, i8",
    "VectorInsertDynamic": f"%a, %v[%a] : {_V}, i8",
    "AccessChain": f"%pv[%a] : {_PV}, i8 -> {_P}",
    "Variable": f": {_P}",
    "Load": '"Function" %p : i8',
    "Store": '"Function" %p, %a : i8',
    "FunctionCall": "@g() : () -> ()",
    "mlir.selection": "{ spirv.Branch ^end ^end: spirv.mlir.merge }",
    "mlir.loop": "{ spirv.Branch ^head ^head: spirv.BranchConditional %c, ^next, ^end "
    "^next: spirv.Branch ^head ^end: spirv.mlir.merge }",
}
# What the dialect lacks takes the place of an instruction with the same operands.
_STAND_INS = {
    "InBoundsAccessChain": "AccessChain",
    "CopyObject": "Not",
    "FreezeKHR": "Not",
    "Any": "CompositeExtract",
    "All": "CompositeExtract",
    "PoisonKHR": "Undef",
}
_DECORATIONS = ("", " {no_signed_wrap}", " {no_unsigned_wrap}")


def spirv_specimens(definition: Definition, with_constants: bool) -> list[str]:
    name = definition.spelling.removeprefix("spirv.").removeprefix("Op")
    model = definitions(Language.MLIR).get(f"spirv.{_STAND_INS.get(name, name)}")
    if model is None or model.meaning.ends_block:
        return []
    texts = [_function(model.spelling, text) for text in _operands(model, with_constants)]
    if definition.language is Language.MLIR:
        return texts
    return [_in_assembly(text, name) for text in texts]


def _operands(definition: Definition, with_constants: bool) -> list[str]:
    name, form = definition.spelling.removeprefix("spirv."), definition.form
    if name in _OPERANDS:
        return [_OPERANDS[name]]
    names, type = (["%c", "%d"], "i1") if name.startswith("Logical") else (["%a", "%b"], "i8")
    types = {spirv_forms.Shift: "i8, i8", spirv_forms.Halves: _PAIR}.get(form.__class__, type)
    choices = [names[: form.count]]
    if with_constants and form.count == 2:
        choices += [["%a", f"%k{number}"] for number in (-1, 0, 1, 2)] * (type == "i8")
    return [
        f"{', '.join(operands)}{decoration} : {types}"
        for operands in choices
        for decoration in _DECORATIONS[: 1 + len(definition.flags)]
    ]


def _function(spelling: str, operands: str) -> str:
    names = dict.fromkeys(re.findall(r"%([\w-]+)", operands))
    arguments = ", ".join(f"%{name}: {_ARGUMENTS[name]}" for name in names if name in _ARGUMENTS)
    made = [
        f"  %{name} = {_MADE.get(name) or f'spirv.Constant {name[1:]} : i8'}\n"
        for name in names
        if name not in _ARGUMENTS
    ]
    body = f"{''.join(made)}  {spelling} {operands}\n"
    callee = 'spirv.func @g() "None"\n' * ("@g" in operands)
    text = f"{callee}func.func @f({arguments}) {{\n{body}  return\n}}\n"
    # Return the result, unless there is none that a caller could look at.
    *_, op, _ = syntax.read(text).functions["f"].body.entry.ops
    if not op.results or "ptr" in str(type := op.result.type):
        return text
    body = f"{''.join(made)}  %r = {spelling} {operands}\n"
    return f"func.func @f({arguments}) -> {type} {{\n{body}  return %r : {type}\n}}\n"


def _in_assembly(text: str, name: str) -> str:
    to_assembly(module := syntax.read(text))
    text = syntax.write(module)
    if name in ("Any", "All"):
        text = text.replace("%mask 0", "%mask")
    return text.replace(f"Op{_STAND_INS.get(name, name)} ", f"Op{name} ")
