"""Text as people bring it reads as the clean text does, by every way in."""

import codecs
import io
import json
import sys

import pytest

import ukernel
from cell_samples import DOUBLE, MLIR, PYTHON_CELLS, SPIRV
from ukernel import syntax
from ukernel.cli import main
from ukernel.kernel.cells import holds_ir, split_commands

# Each with how it begins a comment, and a name that it uses on one of its last lines.
CLEAN = {
    "llvm": (DOUBLE.replace("@f", '@"café au lait"'), ";", "%r"),
    "mlir": (MLIR.replace("@m", '@"café au lait"'), "//", "%r"),
    "spirv": ('OpName %s "café au lait"\n' + SPIRV, ";", "%x"),
}


def outside_strings(text, old, new):
    parts = text.split('"')
    return '"'.join(part if at % 2 else part.replace(old, new) for at, part in enumerate(parts))


def quoted(text, mark="> "):
    return "".join(mark + line for line in text.splitlines(keepends=True))


VARIANTS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "tabs": lambda text: outside_strings(text, " ", "\t"),
    "non-breaking spaces": lambda text: outside_strings(text, " ", "\xa0"),
    "zero-width spaces": lambda text: outside_strings(quoted(text, "\u200b"), " ", " \u200b"),
    "zero-width in words": lambda text: outside_strings(text, "n", "n\u200b"),
    "curly quotes": lambda text: text.replace('"café au lait"', "“café au lait”"),
    "one curly quote": lambda text: text.replace('lait"', "lait”"),
    "fence": lambda text: f"```\n{text}```\n",
    "tagged fence": lambda text: f"~~~llvm\n{text}~~~",
    "half a fence": lambda text: f"{text}```",
    "markdown": lambda text: (
        f'# A 5" bug\n\n```c\nint f(int x) {{ return x; }}\n```\nso %r = 0:\n```ir\n{text}```\nwhy?'
    ),
    "mail": quoted,
    "mail twice": lambda text: quoted(text, ">> "),
    "whole mail": lambda text: f"On Monday, <a@b.org> wrote:\n> Hi,\n>\n{quoted(text)}\nThanks",
    "fence in mail": lambda text: quoted(f"```\n{text}```\n"),
    "title": lambda text: f"Exercice 3: où est l’erreur\n\n{text}",
    "lowercase title": lambda text: f"define a function on i8 values\n{text}",
    "title with code": lambda text: f"Why is add i8 %x, 1 poison in @f(0)?\n=====\n{text}",
    "dump": lambda text: f"$ opt -S a.ll\n*** IR Dump After CSE on f ***\n{text}",
}
each_language = pytest.mark.parametrize("language", CLEAN)
each_variant = pytest.mark.parametrize("variant", VARIANTS)


def printed(text):
    return syntax.write(ukernel.parse(text)._module)


def run(capsys, file):
    main(["run", "--json", str(file)])
    return json.loads(capsys.readouterr().out) | {"file": ""}


@each_language
@each_variant
def test_a_variant_reads_as_the_clean_text(language, variant):
    clean, comment, _ = CLEAN[language]
    text = VARIANTS[variant](f"{clean}{comment} naïve “x\n")
    assert printed(text) == printed(clean)
    assert holds_ir(text)
    assert printed(split_commands(f"{text}\n%show")[1]) == printed(clean)


@each_language
@each_variant
def test_an_error_points_into_the_text_as_given(language, variant):
    clean, _, name = CLEAN[language]
    text = VARIANTS[variant]("%oops".join(clean.rsplit(name, 1)))
    with pytest.raises(ukernel.InvalidProgram, match="%oops is never defined") as caught:
        ukernel.parse(text)
    place = caught.value.position
    assert text.splitlines()[place.line - 1][place.column - 1 :].startswith("%oops")
    *_, shown, caret = str(caught.value).split("\n")
    assert shown[caret.index("^") :].startswith("%oops")


@each_language
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_a_file_or_a_pipe_may_come_from_windows(language, encoding, tmp_path, capsys, monkeypatch):
    clean = CLEAN[language][0]
    mark = "" if encoding == "utf-8-sig" else "\ufeff"
    data = (mark + clean.replace("\n", "\r\n")).encode(encoding)
    (tmp_path / "clean").write_text(clean, "utf-8")
    (tmp_path / "wrong.c").write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    wanted = run(capsys, tmp_path / "clean")
    assert "verdict" not in wanted
    assert run(capsys, tmp_path / "wrong.c") == run(capsys, "-") == wanted
    assert ukernel.load(tmp_path / "wrong.c") == ukernel.parse(clean)


def test_latin_1_does_no_harm_in_a_comment(tmp_path):
    (file := tmp_path / "a.ll").write_bytes(f'Détails\n; "é"\n{DOUBLE}'.encode("latin-1"))
    assert printed(ukernel.load(file).text) == DOUBLE


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "the text is empty"),
        (codecs.BOM_UTF16_LE, "the text is empty"),
        (b"; nothing\n", "only comments"),
        (b"Dear all,\nhello", "there is no function here"),
        (b"BC\xc0\xde\0\0", "llvm-dis"),
        (b"\xde\xc0\x17\x0b\0\0", "llvm-dis"),
        (b"ML\xefR\0", "MLIR bytecode"),
        (b"\x7fELF\0\0", "this is not text"),
        (DOUBLE.encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        (CLEAN["llvm"][0].encode("latin-1"), "line 1: this string is not in UTF-8"),
        (DOUBLE.replace("%r", "%é").encode("latin-1"), "line 2: this character could not be"),
        (DOUBLE.replace("%r", "%é").encode(), "between quotation marks"),
        (MLIR.replace("->", "→").encode(), "rightwards arrow"),
        (DOUBLE.replace(", 2", ", 2 // why").encode(), "a comment begins with ;"),
        (b"#include <stdio.h>\n", "a file named *.c"),
        (b"static unsigned *f(int x)\n{\n  return x % 2;\n}", "a file named *.c"),
        (f"{DOUBLE}becomes\n{DOUBLE.replace('@f', '@g')}".encode(), "put ; before it"),
        (f'targt datalayout = "E"\n{DOUBLE}'.encode(), "line 1: expected 'define'"),
        (f"declar void @g()\n{DOUBLE}".encode(), "Did you mean declare?"),
        (f"{DOUBLE}atributes #0 = {{ noreturn }}".encode(), "Did you mean attributes?"),
        (f"fun.func @g() {{\nreturn\n}}\n{MLIR}".encode(), "Did you mean func.func?"),
    ],
)
def test_what_cannot_be_read_says_why(data, words, tmp_path):
    (tmp_path / "a.ll").write_bytes(data)
    with pytest.raises(ukernel.InvalidProgram) as caught:
        ukernel.load(tmp_path / "a.ll")
    assert words in str(caught.value)


def test_what_stands_in_a_string_is_not_altered():
    odd = "a\xa0“b”\u200b – ;c"
    assert ukernel.parse(MLIR.replace("@m", f'@"{odd}\\" \xa0"')).name == f'{odd}" \xa0'
    size = len(odd.encode())
    text = f'@s\xa0= constant [{size} x i8] c"{odd}"\n{DOUBLE}'
    assert bytes(syntax.read(text).globals["s"].initializer.op.attributes["value"]) == odd.encode()


def test_a_dash_is_a_minus_sign():
    assert printed(DOUBLE.replace("2", "\u22122")) == DOUBLE.replace("2", "-2")


def test_code_may_begin_a_line_with_a_bracket():
    text = "func.func private @g(vector<2xi8\n>)\n" + MLIR
    assert "vector<2xi8>" in printed(text)


def test_the_caret_allows_for_wide_characters():
    with pytest.raises(ukernel.InvalidProgram) as caught:
        ukernel.parse('define void @"関数"() { oops }')
    assert str(caught.value).endswith("\n    " + " " * len('define void @"...."() { ') + "^")


def test_a_report_counts_the_lines_of_the_text_as_given():
    text = "Title\n```llvm\n> define i2 @f(i2 %x) {\n>  %r = udiv i2 1, %x\n>  ret i2 %r\n> }\n```"
    assert "line 4" in repr(ukernel.parse(text).behaviors("x=0"))


def test_a_tool_is_given_the_code_alone():
    program = ukernel.parse(f"Title\n{DOUBLE}")
    assert "Title" not in program.apply_tool(f'"{sys.executable}" -c "print(open(0).read())"').text


@pytest.mark.parametrize("cell", [*PYTHON_CELLS, ">>> x = 1", "```python\nx = 1\n```", "x\xa0= 1"])
def test_python_stays_python(cell):
    assert not holds_ir(cell)


def test_c_in_a_cell_is_ours_to_explain():
    assert holds_ir("int f(int x) {\n  return x + 1;\n}")
