"""`// -----` splits a text into programs, and one that fails stops no other."""

import json
import shutil

import pytest

import ukernel
from ukernel.cli import main
from ukernel.kernel import commands  # noqa: F401
from ukernel.kernel.command import find_command
from ukernel.kernel.session import Session

needs_mlir_opt = pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt 22")


def function(name, op="ori", words=""):
    body = f"  %r = arith.{op} %x, %x : i4\n  return %r : i4"
    return f"func.func {words} @{name}(%x: i4) -> i4 {{\n{body}\n}}\n"


def split(*parts):
    return "// -----\n".join(parts)


BROKEN = split(function("f"), function("f", "addii"), "// No code.\n", function("f", "xori"))
PAIRS = split(*(function("src") + function("tgt", op) for op in ("andi", "addii", "xori")))


def run(capsys, tmp_path, text, command, *flags):
    (file := tmp_path / "a.mlir").write_text(text)
    status = main([command, str(file), *flags])
    return status, *capsys.readouterr()


def test_each_part_is_a_program_or_an_error_at_the_line_of_the_whole():
    program = ukernel.parse(BROKEN)
    first, error, last = program.parts
    assert (first.functions, error.line, program.functions) == (("f",), 7, ("f", "f#4"))
    assert program["f#4"] == last["f"]
    assert "Part 2 fails at line 7" in repr(program)


def test_a_pass_and_a_check_go_part_by_part():
    source = ukernel.parse(split(function("f"), function("f", "xori")))
    assert ukernel.check(source, source.apply("canonicalize")).verdict == "refines"
    other = ukernel.parse(split(function("f"), function("f")))
    assert ukernel.check(source, other).verdict == "wrong"
    broken = ukernel.parse(BROKEN)
    assert ukernel.check(broken, broken.apply("canonicalize")).verdict == "unknown"
    assert ukernel.check(ukernel.parse(PAIRS)).verdict == "wrong"


def test_parts_that_need_each_other_stay_one_program():
    assert (
        ukernel.check(ukernel.parse(split(function("src"), function("tgt")))).verdict == "refines"
    )


def test_a_cell_shows_each_part():
    shown = " ".join(map(repr, find_command("%%ir").run(Session({}), "", BROKEN)))
    assert shown.count("Behaviors of @f") == 2 and "Did you mean arith.addi?" in shown


def test_check_reports_each_part(capsys, tmp_path):
    status, out, _ = run(capsys, tmp_path, PAIRS, "check", "--json")
    found = [(each.get("part"), each["verdict"]) for each in map(json.loads, out.splitlines())]
    assert (status, found) == (2, [(1, "refines"), (None, "error"), (3, "wrong")])


@needs_mlir_opt
def test_a_tool_gets_all_that_a_function_needs_and_each_has_a_line(capsys, tmp_path):
    needy = """#twice = affine_map<(i) -> (i * 2)>
        memref.global "private" constant @table : memref<1xi4> = dense<3>
        func.func @g() {
          %t = memref.get_global @table : memref<1xi4>
          %c = arith.constant 0 : index
          %i = affine.apply #twice(%c)
          %x = memref.load %t[%i] : memref<1xi4>
          %y = call @helper(%x) : (i4) -> i4
          "my.use"(%y) : (i4) -> ()
          return
        }
        func.func @half(%x: bf16) { return }
        """ + function("helper", words="private")
    flags = "--with", "mlir-opt-22 --canonicalize", "--check"
    status, out, _ = run(capsys, tmp_path, split(BROKEN, needy), "opt", *flags, "--json")
    *lines, total = map(json.loads, out.splitlines())
    assert [(each["part"], each.get("function"), each["verdict"]) for each in lines] == [
        (1, "f", "refines"),
        (2, None, "error"),
        (4, "f", "refines"),
        (5, "g", "refines"),
        (5, "half", "unknown"),
        (5, "helper", "skipped"),
    ]
    assert (status, total["total"]["refines"]) == (2, 3) and "Did you mean" in lines[1]["reason"]
    _, out, err = run(capsys, tmp_path, BROKEN, "opt", *flags)
    assert "part 4, @f: refines." in err and err.endswith("Total: 2 refines, 1 error.\n")
    assert out.count("// -----") == 3
