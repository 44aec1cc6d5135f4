"""LLVM's real pipeline: the verdicts on its steps, the step that is pointed at, and the ways in."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import ukernel
from programs import program as seeded_program
from ukernel.cli import main
from ukernel.frontends import clang, optimizer, store
from ukernel.kernel import commands  # noqa: F401
from ukernel.kernel.command import find_command
from ukernel.kernel.session import Session
from ukernel.pipeline.result import Pipeline
from ukernel.pipeline.stages import read_stage
from ukernel.pipeline.steps import Question

PROGRAMS = Path(__file__).parents[2] / "benchmarks" / "cases" / "c"
GROWS = "int grows(int n) {\n  return n + 1 > n;\n}\n"
GROWS_IR = """\
define i1 @grows(i8 %n) {
  %next = add nsw i8 %n, 1
  %r = icmp sgt i8 %next, %n
  ret i1 %r
}
"""


def text_of(drawn):
    return " ".join(repr(drawn).split())


def of_texts(*texts, functions=("f",)):
    """A pipeline of made-up passes, whose results are these."""
    dumps = [optimizer.Dump(f"Pass{at}", functions, text) for at, text in enumerate(texts)]
    return Pipeline([read_stage(dump) for dump in dumps], "-O2", Question(None, None, None, 1))


@pytest.mark.parametrize(
    ("name", "culprit", "said"),
    [
        ("room-check-overflows", "EarlyCSE", "It removes the test on line 7. Where there was UB"),
        ("test-after-use", "EarlyCSE", "removes the test on line 7. That test comes too late"),
        ("silent-spin", "LoopDeletion", "It removes the loop on line 6"),
        ("handler-never-set", "GlobalOpt", 'After -O2 prints "launched\\n"'),
        ("two-types-one-place", "InstCombine", 'If the UB is ignored: prints "9\\n"'),
        ("flag-never-set", "IPSCCP", "cuts the code off with unreachable"),
        ("neighbor-by-address", "InstCombine", "neighbor-by-address.c:9: out-of-bounds write"),
        ("grown-and-forgotten", None, "-O2 leaves the undefined behavior as it is"),
    ],
)
def test_the_step_that_takes_advantage_of_ub_is_pointed_at(name, culprit, said):
    pipeline = ukernel.check_pipeline(ukernel.load(PROGRAMS / f"{name}.c"))
    assert pipeline.verdict != "wrong"
    assert (pipeline.turning_point and pipeline.turning_point.name) == culprit
    assert said in text_of(pipeline)


@pytest.mark.parametrize(
    ("source", "input"),
    [
        (GROWS, {"n": "2147483647"}),
        ("int f(int *p) { int v = *p;\n if (!p) return -1;\n return v; }", {"p": "null"}),
        # No sample holds the one input on which this overflows.
        ("int f(unsigned k) { int n = k * 7 == 8641969 ? 2147483647 : k & 7; return n + 1 > n; }",
         {"k": "1234567"}),
    ],
)  # fmt: skip
def test_a_function_is_shown_on_the_input_that_matters(source, input):
    first, *_ = ukernel.check_pipeline(ukernel.compile_c(source)).to_dict()["outcomes"]
    assert first["steps"]
    assert input.items() <= first["input"].items()


def test_a_program_is_followed_on_the_text_that_it_is_given():
    source = '#include <stdio.h>\nint main(void) { int n; scanf("%d", &n); return n * 2 / 2; }'
    pipeline = ukernel.check_pipeline(ukernel.compile_c(source), inputs='stdin="2000000000"')
    assert pipeline.to_dict()["outcomes"][0]["optimized"] == ["returns 2000000000"]


def test_a_flag_takes_the_right_away():
    pipeline = ukernel.check_pipeline(ukernel.compile_c(GROWS, "-fwrapv"), "-Os")
    assert (pipeline.verdict, pipeline.turning_point) == ("refines", None)


def test_ir_is_told_by_its_own_lines():
    pipeline = ukernel.check_pipeline(ukernel.parse(GROWS_IR), "O1")
    (outcome,) = pipeline.outcomes
    assert outcome.input["n"] == 127
    assert "line 2: signed overflow under nsw" in text_of(pipeline)
    assert "ret i1 true" in pipeline.optimized.text


@pytest.mark.parametrize(("seed", "level"), [(0, "-O2"), (1, "-O1")])
def test_no_step_is_wrong_for_a_seeded_program(seed, level):
    pipeline = ukernel.check_pipeline(ukernel.compile_c(seeded_program(seed, 3)), level)
    verdicts = [step.verdict for step in pipeline.steps]
    assert "wrong" not in verdicts
    assert verdicts.count("refines") > 0.8 * len(verdicts)
    assert pipeline.outcomes[0].unoptimized == pipeline.outcomes[0].optimized


def test_a_planted_fault_is_caught_at_its_step():
    source = "static int half(int n) { return n / 2; }\nint f(int n) { return half(n) + 1; }"
    dumps = optimizer.dumps_of(ukernel.compile_c(source)._compiled, "-O2")
    at = next(at for at, dump in enumerate(dumps) if dump.pass_name == "Inliner")
    shift = re.compile(r"sdiv (i32 \S+) 2")
    texts = [
        shift.sub(r"ashr \1 1", each.ir) if n >= at else each.ir for n, each in enumerate(dumps)
    ]
    stages = [read_stage(replace(dump, ir=ir)) for dump, ir in zip(dumps, texts, strict=True)]
    pipeline = Pipeline(stages, "-O2", Question(None, None, None, 1))
    (wrong,) = (step for step in pipeline.steps if step.verdict != "refines")
    assert (pipeline.verdict, wrong.name, wrong.verdict) == ("wrong", "Inliner", "wrong")
    assert wrong.to_dict()["known_flaw"] is False
    assert text_of(pipeline).startswith(f"Step {wrong.number}, Inliner on f, is wrong.")


def test_a_step_that_cannot_be_read_stops_nothing_and_a_renaming_is_no_step():
    def adding(number, name="r"):
        return f"define i4 @f(i4 %x) {{\n  %{name} = add i4 %x, {number}\n  ret i4 %{name}\n}}"

    pipeline = of_texts(adding(1), adding(1, "s"), "define ?", adding(1), adding(2))
    verdicts = [(step.name, step.verdict) for step in pipeline.steps]
    assert verdicts == [("Pass2", "unknown"), ("Pass3", "unknown"), ("Pass4", "wrong")]
    assert "Step 1 could not be judged" in text_of(pipeline)


@pytest.mark.parametrize(("mask", "verdict"), [(3, "unknown"), (1, "wrong")])
def test_a_pass_on_the_module_may_know_what_a_static_variable_holds(mask, verdict):
    module = """@g = internal global i8 3
    define void @set(i8 noundef %x) {{ %low = and i8 %x, 3  store i8 %low, ptr @g  ret void }}
    define i8 @f() {{ %v = load i8, ptr @g  %r = and i8 %v, {}  ret i8 %r }}"""
    assert of_texts(module.format(-1), module.format(mask), functions=()).verdict == verdict


def test_steps_on_the_whole_module_are_judged_through_the_callers():
    source = """
    __attribute__((noinline)) static int add(const int *p, int unused) { return *p + 4; }
    int f(int x) { int y = x; return add(&y, x); }"""
    pipeline = ukernel.check_pipeline(ukernel.compile_c(source), "-O3")
    assert "ArgumentPromotion" in [step.name for step in pipeline.steps]
    assert pipeline.verdict == "refines"


def test_a_function_that_is_not_modeled_stops_no_other():
    source = 'int odd(int x) { __asm__("nop"); return x; }\nint fine(int x) { return x * 4 / 2; }'
    steps = ukernel.check_pipeline(ukernel.compile_c(source)).steps
    assert {step.verdict for step in steps if step.functions == ("fine",)} == {"refines"}
    assert {step.verdict for step in steps if step.functions == ("odd",)} == {"unknown"}


def test_llvms_known_flaw_is_named():
    source = "struct t { int a, b; };\nvoid copy(struct t *to, struct t *from) { *to = *from; }"
    pipeline = ukernel.check_pipeline(ukernel.compile_c(source))
    assert [s["known_flaw"] for s in pipeline.to_dict()["steps"] if s["verdict"] == "wrong"] == [1]
    assert "is wrong as IR, but not for C" in text_of(pipeline)


@pytest.mark.parametrize(("listed", "verdict"), [("@one", "refines"), ("@two", "wrong")])
def test_a_call_must_go_to_one_of_its_callees(listed, verdict):
    program = ukernel.parse(f"""
    @table = constant [2 x ptr] [ptr @one, ptr @two]
    define i8 @one() {{ ret i8 1 }}
    define i8 @two() {{ ret i8 2 }}
    define i8 @src() {{ ret i8 1 }}
    define i8 @tgt() {{
      %f = load ptr, ptr @table
      %r = call i8 %f(), !callees !0
      ret i8 %r
    }}
    !0 = !{{ptr {listed}, null}}""")
    assert ukernel.check(program).verdict == verdict


@pytest.mark.parametrize(
    ("program", "level", "said"),
    [
        (GROWS_IR, "-O0", "the optimizer does not run"),
        ("func.func @f() { return }", "-O2", "takes C or LLVM IR"),
        ("define internal void @f() { ret void }", "-O2", "no function that others can call"),
    ],
)
def test_what_cannot_be_followed_is_refused(program, level, said):
    with pytest.raises(ukernel.InvalidRequest, match=said):
        ukernel.check_pipeline(ukernel.parse(program), level)


def test_the_command_line(tmp_path, capsys):
    (file := tmp_path / "grows.c").write_text(GROWS)
    assert main(["opt", str(file), "-O2"]) == 0
    assert "ret i32 1" in capsys.readouterr().out
    assert main(["opt", str(file), "-O2", "--check"]) == 0
    assert "★ changes the outcome" in capsys.readouterr().out
    assert main(["opt", "-O2", "--check", "--json", str(file)]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["outcomes"][0]["fault"] == "grows.c:2: signed overflow"
    assert found["steps"][found["turning_point"] - 1]["pass"] == "EarlyCSE"
    assert main(["opt", str(file), "-O7", "--check"]) == 2


def test_the_command_and_the_explorer():
    session = Session({})
    session.read(GROWS_IR)
    (shown,) = find_command("%pipeline").run(session, "-O1 --as fast")
    assert "-O1 changes what grows does" in repr(shown)
    assert "ret i1 true" in session.variables["fast"].text
    (explorer,) = find_command("%explore").run(session, "pipeline -O1")
    assert "still picture" in repr(explorer)
    assert "What allows it" in explorer._view.value
    explorer._stepping.back.click()
    assert "What allows it" not in explorer._view.value
    explorer._skip.click()
    assert "★" in explorer._menu.label


def test_stored_steps_are_small_and_need_no_compiler(tmp_path, monkeypatch):
    compiled = ukernel.compile_c((PROGRAMS / "test-after-use.c").read_text())._compiled
    (lesson := tmp_path / "lesson").mkdir()
    monkeypatch.setenv(store.RECORDING, str(lesson))
    dumps = optimizer.dumps_of(compiled, "-O2")
    (file,) = lesson.iterdir()
    assert file.stat().st_size < 20_000
    monkeypatch.delenv(store.RECORDING)
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    monkeypatch.setattr(clang, "_candidates", tuple)
    assert optimizer.dumps_of(compiled, "-O2") == dumps
    with pytest.raises(ukernel.InvalidRequest, match="needs a C compiler"):
        optimizer.dumps_of(compiled, "-O3")
