"""The command line's contract: what it prints, and how it exits."""

import io
import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from product.programs import define, pair_text
from tools import tool
from ukernel import parse
from ukernel.cli import main

CASES = Path(__file__).parent / "cases"
DOUBLE = define("i4 @f(i4 %x)", "%r = mul i4 %x, 2; ret i4 %r")
FILES = {
    "refines.ll": pair_text("i4 @f()", "ret i4 undef", "ret i4 1"),
    "wrong.ll": pair_text("i4 @f(i4 %x)", "ret i4 0", "ret i4 %x"),
    "unknown.ll": pair_text("i4 @f()", "ret i4 0", "%v = va_arg ptr null, i8; ret i4 0"),
    "error.ll": pair_text("i4 @f()", "ret i4 0", "ret i4 %y"),
    "double.ll": DOUBLE,
}


@pytest.fixture
def ukernel(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with FILES, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("verdict", "status"), [("refines", 0), ("wrong", 1), ("error", 2), ("unknown", 3)]
)
def test_check_exits_by_its_verdict(ukernel, verdict, status):
    found, out, err = ukernel("check", f"{verdict}.ll")
    assert found == status
    assert (out or err).lower().startswith(verdict)
    found, out, _ = ukernel("check", "--json", f"{verdict}.ll")
    record = json.loads(out)
    assert (found, record["file"], record["verdict"]) == (status, f"{verdict}.ll", verdict)
    assert record["reason"].endswith(".")


def test_advice_is_in_pythons_words_again_after_a_command(ukernel):
    wide = define("i32 @f(i32 %x)", "ret i32 %x")
    assert "--input x=" in ukernel("run", "-", stdin=wide)[1]
    assert 'inputs="x=' in repr(parse(wide).behaviors())


def test_json_has_the_counterexample_or_the_line(ukernel):
    example = json.loads(ukernel("check", "--json", "wrong.ll")[1])["counterexample"]
    assert example == {"input": {"x": "1"}, "behavior": "returns 1"}
    assert json.loads(ukernel("check", "--json", "error.ll")[1])["line"] == 5


def test_one_bad_file_stops_nothing_and_the_worst_decides(ukernel):
    Path("binary.ll").write_bytes(b"BC\xc0\xde\xff")
    status, out, _ = ukernel("check", "--json", ".")
    verdicts = [json.loads(line)["verdict"] for line in out.splitlines()]
    assert (status, verdicts) == (2, ["error", "error", "error", "refines", "unknown", "wrong"])
    for gone, status in [(["binary.ll", "double.ll", "error.ll"], 1), (["wrong.ll"], 3)]:
        for name in gone:
            Path(name).unlink()
        assert ukernel("check", ".")[0] == status


def test_two_files_are_compared_function_by_function(ukernel):
    same = define("i4 @f()", "ret i4 1", "same")
    Path("before.ll").write_text(same + DOUBLE)
    after = same + DOUBLE.replace("mul i4 %x, 2", "add i4 %x, %x")
    status, out, _ = ukernel("check", "--json", "before.ll", "-", stdin=after)
    records = [json.loads(line) for line in out.splitlines()]
    assert [(r["function"], r["verdict"]) for r in records] == [("same", "refines"), ("f", "wrong")]
    assert status == 1


def test_the_two_files_may_be_in_different_languages(ukernel):
    Path("f.mlir").write_text(
        "func.func @f(%x: i4) -> i4 {\n  %r = arith.addi %x, %x : i4\n  return %r : i4\n}\n"
    )
    assert ukernel("check", "f.mlir", "double.ll")[0] == 0


def test_run_takes_inputs_and_semantics(ukernel):
    status, out, _ = ukernel("run", "-", "--input", "x=3,poison", "--json", stdin=DOUBLE)
    sets = [(each["input"]["x"], each["behaviors"][0]) for each in json.loads(out)["sets"]]
    assert (status, sets[0]) == (0, ("3", "returns 6"))
    assert sets[1][1].startswith("returns poison")
    out = ukernel("run", "refines.ll", "--function", "src", "--semantics", "undef=zero")[1]
    assert "an undef is zero" in out
    assert "returns 0" in out


def test_run_offers_and_shows_the_narrowed_program(ukernel):
    wide = DOUBLE.replace("i4", "i32")
    assert "--narrow 4" in ukernel("run", "-", "--input", "no-undef", stdin=wide)[1]
    assert "Narrowed from i32 to i4" in ukernel("run", "-", "--narrow", "4", stdin=wide)[1]


def test_an_error_has_a_line_and_a_caret_and_no_traceback(ukernel):
    status, out, err = ukernel("run", "error.ll")
    assert (status, out) == (2, "")
    assert err.startswith("error: error.ll: line 5: ")
    assert err.splitlines()[1:] == ["      ret i4 %y", "             ^"]


def test_opt_prints_the_program_and_judges_every_step(ukernel):
    status, out, err = ukernel("opt", "double.ll", "-p", "cse,double-to-add", "--check")
    assert (status, out) == (1, DOUBLE.replace("mul i4 %x, 2", "add i4 %x, %x"))
    assert "cse: refines." in err
    assert "double-to-add: wrong. With %x = undef" in err
    assert ukernel("opt", "double.ll", "-p", "double-to-add")[0] == 0


def test_a_real_tool_is_found_by_its_versioned_name_and_caught(ukernel):
    tool("mlir-opt")
    source = (CASES / "licm-hoists-a-remainder.mlir").read_text().split("func.func @tgt")[0]
    command = "mlir-opt --loop-invariant-code-motion"
    status, out, err = ukernel("opt", "-", "--with", command, "--check", stdin=source)
    assert status == 1
    assert out.index("arith.remui") < out.index("scf.for")
    assert "division by zero" in err


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("import sys; sys.exit('out of cheese')", "failed with exit status 1.\nout of cheese"),
        ("print('hello')", "cannot be read"),
        ("import time; time.sleep(60)", "gave no answer"),
    ],
)
def test_a_tool_that_misbehaves_gets_a_message(ukernel, monkeypatch, script, message):
    monkeypatch.setattr(
        "ukernel.passes.support.external_tools._PATIENCE_SECONDS", 2 if "sleep" in script else 60
    )
    Path("tool.py").write_text(script)
    status, _, err = ukernel("opt", "double.ll", "--with", f'"{sys.executable}" tool.py')
    assert status == 2
    assert message in err


def test_a_tool_is_not_run_through_a_shell(ukernel):
    status, _, err = ukernel("opt", "double.ll", "--with", "no-such-tool; touch made")
    assert (status, Path("made").exists()) == (2, False)
    assert "is not installed" in err


@pytest.mark.parametrize("kind", ["cfg", "dom", "postdom", "control"])
@pytest.mark.draws_graphs
def test_graph_writes_an_svg(ukernel, kind):
    case = CASES / "unswitch-with-freeze.ll"
    assert ukernel("graph", case, "--kind", kind, "-o", "out.svg")[0] == 0
    assert "latch" in Path("out.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chek wrong.ll", "Did you mean check?"),
        ("run double.ll --inputs x=1", "Did you mean --input?"),
        ("run double.ll --sem spirv", "--sem is more than"),
        ("run double.ll --input x=1 no-undef", "quotes"),
        ("opt double.ll cse", "usage: ukernel opt"),
    ],
)
def test_a_stray_word_is_explained(ukernel, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        ukernel(*arguments.split())
    assert message in capsys.readouterr().err


def test_no_flag_is_dropped_in_silence(ukernel):
    out = ukernel("run", "double.ll", "--semantics", "undef=zero", "--semantics", "shift=undef")[1]
    assert out == ukernel("run", "double.ll", "--semantics", "undef=zero shift=undef")[1]
    assert "two files" in ukernel("check", "wrong.ll", "--function", "src")[2]
    assert "own traits" in ukernel("opt", "double.ll", "--with", "cat", "--traits", "mul=opaque")[2]


def test_the_version_is_that_of_the_package(ukernel, capsys):
    with pytest.raises(SystemExit, match="0"):
        ukernel("--version")
    assert capsys.readouterr().out == f"ukernel {version('ukernel')}\n"


def records_of(out):
    return [(r["file"], r.get("function"), r["verdict"]) for r in map(json.loads, out.splitlines())]


def test_each_pair_of_a_file_has_its_line(ukernel):
    second = FILES["wrong.ll"].replace("@src", "@src2").replace("@tgt", "@tgt2")
    text = FILES["refines.ll"] + second.partition("declare")[0]
    status, out, _ = ukernel("check", "--json", "-", stdin=text)
    assert (status, records_of(out)) == (1, [("-", "src", "refines"), ("-", "src2", "wrong")])
    assert "== @src2\nWrong" in ukernel("check", "-", stdin=text)[1]


def test_a_folder_is_checked_at_any_depth(ukernel):
    Path("all/deep/er").mkdir(parents=True)
    assert ukernel("check", "all")[0] == 2
    Path("all/right.ll").write_text(FILES["refines.ll"])
    Path("all/.DS_Store").write_bytes(b"\0")
    status, _, err = ukernel("check", "all")
    assert (status, ".DS_Store: hidden" in err) == (0, True)
    for name in ("deep/er/WRONG.LL", ".wrong.ll"):
        Path("all", name).write_text(FILES["wrong.ll"])
        status, out, _ = ukernel("check", "all")
        assert (status, f"wrong    {Path(name)}: " in out) == (1, True)
        Path("all", name).unlink()


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")
def test_no_entry_of_a_folder_is_passed_over_in_silence(ukernel):
    Path("all").mkdir()
    Path("all/right.ll").write_text(FILES["refines.ll"])
    Path("all/here").symlink_to(".")
    Path("all/up").symlink_to("..")
    status, _, err = ukernel("check", "all")
    assert (status, err.count("skipped")) == (0, 2)
    Path("all/dangling.ll").symlink_to("gone.ll")
    Path("all/loop.ll").symlink_to("loop.ll")
    os.mkfifo("all/pipe.ll")
    status, out, _ = ukernel("check", "--json", "all")
    assert (status, [verdict for *_, verdict in records_of(out)]) == (
        2,
        [*["error"] * 3, "refines"],
    )


def test_in_two_files_even_a_lone_function_must_keep_its_name(ukernel):
    status, out, _ = ukernel("check", "double.ll", "-", stdin=DOUBLE.replace("@f", "@g"))
    assert (status, "lacks the public function @f" in out) == (1, True)


def test_a_tool_may_not_drop_a_public_function(ukernel):
    Path("two.ll").write_text(DOUBLE + define("i4 @f()", "ret i4 1", "g"))
    Path("tool.py").write_text(f"print({DOUBLE!r})")
    status, _, err = ukernel("opt", "two.ll", "--check", "--with", f'"{sys.executable}" tool.py')
    assert (status, "@g: wrong. The target lacks the public function @g" in err) == (1, True)


def test_opt_says_when_a_step_changed_nothing(ukernel):
    assert ukernel("opt", "double.ll", "-p", "dce,double-to-add")[2] == "dce changed nothing.\n"


def test_a_tool_is_given_a_global_on_the_first_or_last_line(ukernel):
    line = 'memref.global "private" constant @{} : memref<1xi8> = dense<1>\n'
    text = line.format("first") + "func.func @f() {\n  return\n}\n" + line.format("last")
    Path("tool.py").write_text("print(open(0).read(), end='')")
    assert ukernel("opt", "-", "--with", f'"{sys.executable}" tool.py', stdin=text)[1] == text


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    "command",
    [
        "check refines.ll >/dev/full",
        "check --json . >/dev/full",
        "--help >/dev/full",
        "run double.ll >&-",
        "run - <&-",
        "graph double.ll -o full.dot",
    ],
)
def test_output_that_cannot_be_written_gives_one_line(ukernel, command):
    Path("full.dot").symlink_to("/dev/full")
    line = f'"{sys.executable}" -m ukernel {command}'
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), done.stderr[:7]) == (2, 1, "error: ")


def test_so_does_a_closed_pipe(ukernel):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "ukernel", "check", "wrong.ll"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
