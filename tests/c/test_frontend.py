"""Compiling C: flags, errors, files as people save them, and the IR that ships with the lessons."""

import json
import re
from pathlib import Path

import pytest

import ukernel
from ukernel.cli import main
from ukernel.frontends import clang, store
from ukernel.kernel import commands  # noqa: F401
from ukernel.kernel.cells import holds_c, holds_ir
from ukernel.kernel.command import find_command
from ukernel.kernel.completion import complete
from ukernel.kernel.session import Session

LESSONS = Path(__file__).parents[2] / "notebooks"
GROWS = "int grows(int n) {\n  return n + 1 > n;\n}\n"
PAIR = "int src(int n) { return n + 1 > n; }\nint tgt(int n) { return 1; }\n"


def outcome(program, input=()):
    (only,) = program.behaviors()[input]
    return str(only)


def run_cell(arguments, body, command="%%c", session=None):
    shown = find_command(command).run(session or Session({}), arguments, "\n" + body)
    return "\n".join(map(repr, shown))


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setattr(clang, "_candidates", lambda: iter(()))
    store._recall.cache_clear()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", "returns poison (program.c:2: signed overflow"), ("-fwrapv", "returns 0")],
)
def test_flags_change_what_c_means(flags, expected):
    assert outcome(ukernel.compile_c(GROWS, flags), 2**31 - 1).startswith(expected)


def test_the_default_is_what_the_optimizer_starts_from():
    texts = {flags: ukernel.compile_c(GROWS, flags).text for flags in ("", "-O0", "-O2")}
    found = {flags: ("alloca" in text, "!tbaa !" in text) for flags, text in texts.items()}
    assert found == {"": (True, True), "-O0": (True, False), "-O2": (False, False)}


@pytest.mark.parametrize("flags", ["-DN=3", "-D N=3", ["-DN=1 + 2"], "-g -lm '-DN=(3)'"])
def test_macros_can_be_defined(flags):
    assert outcome(ukernel.compile_c("int main(void) { return N; }", flags)) == "returns 3"


@pytest.mark.parametrize(
    "flag", ["-o", "-fplugin=x.so", "-Xclang", "-Wp,-MD,x", "-mllvm", "@file", "-MD", "other.c"]
)
def test_other_flags_never_reach_clang(flag):
    with pytest.raises(ukernel.InvalidRequest, match="does not give"):
        ukernel.compile_c(GROWS, flag)


def test_every_header_compiles_without_a_warning():
    names = (path.relative_to(clang.HEADERS).as_posix() for path in clang.HEADERS.rglob("*.h"))
    source = "".join(f"#include <{name}>\n" for name in names)
    source += "int main(void) { return sizeof(long) + CHAR_BIT + (INT32_MAX == INT_MAX); }"
    program = ukernel.compile_c(source, "-Wall -Wsystem-headers")
    assert (program.warnings, outcome(program)) == ((), "returns 17")


def test_ziglang_serves_where_clang_is_too_old(monkeypatch):
    pytest.importorskip("ziglang")
    real = clang._version_of
    monkeypatch.setattr(clang, "find_program", lambda name: "old")
    monkeypatch.setattr(clang, "_version_of", lambda c: "11.0.1" if c == ("old",) else real(c))
    assert "ziglang" in clang.find_compiler().command[0]
    assert outcome(ukernel.compile_c("int main(void) { return 41 + 1; }")) == "returns 42"


def test_a_missing_compiler_says_how_to_get_one(no_compiler):
    with pytest.raises(ukernel.InvalidRequest, match="pip install ziglang"):
        ukernel.compile_c(GROWS)


def test_a_stored_program_needs_no_compiler_until_it_is_edited(tmp_path, monkeypatch, request):
    (tmp_path / "lesson").mkdir()
    with monkeypatch.context() as recording:
        recording.setenv(store.RECORDING, str(tmp_path / "lesson"))
        compiled = ukernel.compile_c(GROWS, "-fwrapv")
    request.getfixturevalue("no_compiler")
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    assert ukernel.compile_c(GROWS.replace("\n", "\r\n"), "-fwrapv") == compiled
    for source, flags in ((GROWS, ""), (GROWS.replace("1", "2"), "-fwrapv")):
        with pytest.raises(ukernel.InvalidRequest, match="needs a C compiler"):
            ukernel.compile_c(source, flags)


def test_the_lessons_c_is_stored(no_compiler):
    """If this fails, run `make notebooks`."""
    for lesson in LESSONS.glob("*.ipynb"):
        for cell in json.loads(lesson.read_text())["cells"]:
            header, _, body = "".join(cell["source"]).partition("\n")
            is_meant_to_fail = "raises-exception" in cell["metadata"].get("tags", ())
            if header.split()[:1] == ["%%c"] and not is_meant_to_fail:
                code = re.sub(r"(?m)^%\w.*", "", body)
                assert run_cell(header.removeprefix("%%c"), f"{code}\n%help c")


def test_what_is_stored_is_what_clang_prints():
    """If this fails, run `make notebooks`."""
    if not clang.find_compiler().version.startswith("22.1."):
        pytest.skip("the lessons were compiled by another version of clang")
    for path in store.FOLDER.glob("*/*.json.gz"):
        job, output = store.read(path)
        assert (LESSONS / f"{path.parent.name}.ipynb").exists()
        if "-print-after-all" not in job.arguments:
            assert clang.run_afresh(job).printed == output.printed


def test_a_failed_test_of_ftrapv_aborts():
    program = ukernel.compile_c("int next(int n) { return n + 1; }", "-ftrapv")
    assert [str(*program.behaviors()[n]) for n in (1, 2**31 - 1)] == [
        "returns 2",
        'aborts with "trap"',
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "g.c").write_bytes(GROWS.replace("\n", "\r\n").encode(encoding))
    assert ukernel.load(tmp_path / "g.c") == ukernel.compile_c(GROWS, name="g")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("int x;\nchar *s = “a”;".encode(), "line 2: .*word processor"),
        ('int x;\nint y; char *s = "é";'.encode("latin-1"), "line 2: .*not in UTF-8"),
        (b"#include <iostream>", "line 1: .*header of C[+][+]"),
        (b'\n#include "bad.h"', "line 2: in bad.h:1: unknown type name"),
    ],
)
def test_a_file_that_cannot_be_compiled_says_why(tmp_path, data, message):
    (tmp_path / "bad.h").write_text("nothing x;")
    (tmp_path / "-odd name.c").write_bytes(data)
    with pytest.raises(ukernel.InvalidProgram, match=message):
        ukernel.load(tmp_path / "-odd name.c")


def test_an_error_points_into_the_cell():
    with pytest.raises(ukernel.InvalidProgram) as raised:
        run_cell("", "int main(void) {\n  /* é */ return 1 +;\n}")
    assert str(raised.value).split("\n") == [
        "line 3: expected expression",
        "      /* é */ return 1 +;",
        "                        ^",
    ]


def test_what_is_not_modeled_is_named_at_its_line_of_c():
    source = 'int main(void) {\n  __asm__("nop");\n}'
    with pytest.raises(ukernel.NotModeled, match=r"program\.c:2: .*\n +__asm__"):
        ukernel.compile_c(source).behaviors()


def test_a_cell_has_a_name_flags_and_warnings(capsys):
    session = Session({})
    shown = run_cell(
        "demo -Wall -D N=2", "int main(void) {\n  int idle;\n  return N;\n}", "%%c", session
    )
    assert shown.startswith("demo.c:3: clang warns: unused variable 'idle'")
    assert "returns 2" in shown and "judges the IR that clang emits" in shown
    assert outcome(session.variables["demo"]) == "returns 2"
    assert capsys.readouterr().err == ""


def test_c_is_recognized_without_the_magic():
    assert holds_ir(PAIR) and holds_c(PAIR)
    assert run_cell("", PAIR, "%%ir").startswith("Refines")
    assert not holds_c(f'source = """\n{PAIR}"""')
    assert not holds_c(f"{GROWS}\ndefine i8 @f() {{\n  ret i8 0\n}}")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("%%c -fwr", "-fwrapv"), ("%%c\n#include <string.h>\nint n = strl", "strlen")],
)
def test_completion(cell, expected):
    assert expected in complete(Session({}), cell, len(cell), True).matches


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("check pair.c", 0),
        ("check -fwrapv pair.c", 1),
        ("check . -fwrapv --jobs 1", 1),
        ("check pair.c --target-flags -O2", 0),
        ("check pair.c -fwrapv --target-flags -fno-wrapv", 1),
        ("opt pair.c -p mem2reg --check", 0),
        ("opt pair.c", 0),
        ("graph pair.c --function src", 0),
        ("run pair.c -fplugin=x", 2),
    ],
)
def test_commands_take_c_files(tmp_path, monkeypatch, arguments, status):
    (tmp_path / "pair.c").write_text(PAIR)
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == status
    assert [path.name for path in tmp_path.iterdir()] == ["pair.c"]


def test_the_book_highlights_c():
    rendering = pytest.importorskip("ukernel.book.rendering")
    cell = rendering._example(f"%%c demo\n{GROWS}%trace", [])
    assert repr(cell).count('class="command"') == 2 and ">return</span>" in repr(cell)
    assert ">return</span>" in rendering._markdown(f"```c\n{GROWS}```")
