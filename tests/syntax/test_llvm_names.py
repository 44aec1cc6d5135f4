"""Printing IR that a pass has built or changed."""

import subprocess

from tools import tool
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Value
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import IntegerType
from ukernel.syntax.lines import join
from ukernel.syntax.llvm import lines, read
from ukernel.syntax.llvm.names import choose_names

I8 = IntegerType(8)
OPS = definitions(Language.LLVM)
NUMBERED = """
define i8 @f(i8 %0) {
  %2 = add i8 %0, 2
  %3 = add i8 %0, 3
  %4 = add i8 %0, 4
  ret i8 %4
}
"""


def built_function():
    function = Module(Language.LLVM).add(Function("f", [I8], [I8]))
    entry, last = function.body.append(Block()), function.body.append(Block())
    argument, phi = entry.add_argument(Value(I8)), last.add_argument(Value(I8))
    one = Op(OPS["constant"], [], [I8], {"value": 1}).result
    larger = entry.append(Op(OPS["llvm.smax"], [argument, one], [I8])).result
    entry.append(Op(OPS["br"], edges=[Edge(last, (larger,))]))
    last.append(Op(OPS["ret"], [phi]))
    return function


def result_names(function):
    chosen = choose_names(function)
    return [chosen.get(result) for op in function.body.walk() for result in op.results]


def test_fresh_ir_prints_without_being_changed():
    function = built_function()
    assert join(lines(function.module)) == (
        "define i8 @f(i8 %v0) {\n"
        "entry:\n"
        "  %v1 = call i8 @llvm.smax.i8(i8 %v0, i8 1)\n"
        "  br label %bb0\n"
        "bb0:\n"
        "  %v2 = phi i8 [ %v1, %entry ]\n"
        "  ret i8 %v2\n"
        "}\n"
        "\n"
        "declare i8 @llvm.smax.i8(i8, i8)\n"
    )
    assert function.arguments[0].name is None


def test_each_line_knows_its_subject():
    function = built_function()
    entry, last = function.body.blocks
    subjects = [function, entry, *entry.ops, last, *last.arguments, *last.ops, None]
    assert [line.subject for line in lines(function)] == subjects


def test_a_new_name_never_takes_one_of_the_users():
    function = read(NUMBERED).functions["f"]
    for op, name in zip(function.body.walk(), [None, "v0", "v0"], strict=False):
        op.result.name = name
    assert result_names(function) == ["v1", "v0", "v0.1"]


def test_numbers_keep_their_gaps():
    function = read(NUMBERED).functions["f"]
    del function.body.entry.ops[1]
    assert result_names(function) == ["2", "4"]


def test_only_the_numbered_value_that_moved_is_renamed():
    module = read(NUMBERED)
    ops = module.functions["f"].body.entry.ops
    ops.insert(0, ops.pop(2))
    assert result_names(module.functions["f"]) == ["v4", "2", "3"]
    command = [tool("llvm-as"), "-disable-output"]
    subprocess.run(command, input=join(lines(module)), text=True, check=True)
