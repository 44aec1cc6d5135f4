"""Nothing in the package assumes Linux, as far as one machine can simulate the others."""

import ast
import errno
import io
import os
import re
import sys
from pathlib import Path

import pytest

import ukernel
from ukernel.cli import main
from ukernel.host import find_program, split_command
from ukernel.passes.support.external_tools import run_tool

PACKAGE = Path(ukernel.__file__).parent
ROOT = Path(__file__).parents[2]
UNIX_ONLY = re.compile(
    r"(fcntl|grp|pty|pwd|resource|termios|tty|readline|curses)(\.\w+)?"
    r"|os\.(fork|exec[lv]\w*|killpg|setsid|getuid|uname|nice|wait\d?|mkfifo|sched_\w+)"
    r"|signal\.(alarm|setitimer|SIG(ALRM|KILL|HUP|PIPE|USR\d))"
)
needs_execute_bits = pytest.mark.skipif(os.name == "nt", reason="the programs are empty files")


def reached_on_windows(node):
    yield node
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.If):
        arms = {"sys.platform == 'win32'": node.body, "sys.platform == 'linux'": node.orelse}
        children = arms.get(ast.unparse(node.test), children)
    for child in children:
        yield from reached_on_windows(child)


def nodes():
    for file in PACKAGE.rglob("*.py"):
        name = file.relative_to(PACKAGE).as_posix()
        for node in reached_on_windows(ast.parse(file.read_bytes())):
            yield f"{name}:{getattr(node, 'lineno', '')}", node


def is_unix_only(node):
    match node:
        case ast.Import(names):
            return any(UNIX_ONLY.fullmatch(alias.name) for alias in names)
        case ast.ImportFrom(module, names):
            return any(UNIX_ONLY.fullmatch(f"{module}.{alias.name}") for alias in names)
        case ast.Attribute(ast.Name("os" | "signal" as module), name):
            return bool(UNIX_ONLY.fullmatch(f"{module}.{name}"))
    return False


def uses_the_locales_encoding(node):
    if not isinstance(node, ast.Call) or "encoding" in [each.arg for each in node.keywords]:
        return False
    texts = [each.value for each in node.args if isinstance(each, ast.Constant)]
    match getattr(node.func, "attr", None) or getattr(node.func, "id", None):
        case "read_text" | "write_text" if isinstance(node.func, ast.Attribute):
            return "utf-8" not in texts
        case "open" if ast.unparse(node.func) not in ("os.open", "tarfile.open"):
            return not {"rb", "wb", "xb", "ab"} & set(texts)
        case "run" | "Popen" | "check_output":
            return any(each.arg in ("text", "universal_newlines") for each in node.keywords)
    return False


def test_the_source_names_its_encodings_and_needs_nothing_that_only_unix_has():
    # The hub alone is for Linux.
    faults = [at for at, node in nodes() if is_unix_only(node) and not at.startswith("hub")]
    faults += [at for at, node in nodes() if uses_the_locales_encoding(node)]
    assert faults == []


@pytest.mark.parametrize(
    "code", ["import resource", "from os import fork", "signal.SIGALRM", "p.read_text()", "open(p)"]
)
def test_that_search_finds_faults(code):
    assert any(is_unix_only(n) or uses_the_locales_encoding(n) for n in ast.walk(ast.parse(code)))


def test_every_file_name_suits_windows_and_macos():
    folders = ("ukernel", "notebooks", "tests", "benchmarks", "docs", "figures")
    names = [p.relative_to(ROOT).as_posix().lower() for f in folders for p in (ROOT / f).rglob("*")]
    assert len(set(names)) == len(names)
    reserved = re.compile(r'[<>:"|?*\\]|/(con|prn|aux|nul|com\d|lpt\d)(\.|/|$)')
    assert list(filter(reserved.search, names)) == []


@pytest.mark.parametrize(
    ("platform", "command", "words"),
    [
        ("win32", r"C:\llvm\bin\opt.exe -S", [r"C:\llvm\bin\opt.exe", "-S"]),
        ("win32", r'"C:\Program Files\opt" -S', [r"C:\Program Files\opt", "-S"]),
        ("win32", "opt -passes='loop(licm)'", ["opt", "-passes=loop(licm)"]),
        ("linux", r"/my\ llvm/opt -o a#b", ["/my llvm/opt", "-o", "a#b"]),
    ],
)
def test_a_command_is_split_as_its_platform_does(monkeypatch, platform, command, words):
    monkeypatch.setattr(sys, "platform", platform)
    assert split_command(command) == words


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Makes empty programs. Only the folder `path` is on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path / "brew"))
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path / "Program Files"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "env"))

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch(0o755)

    return make


@needs_execute_bits
@pytest.mark.parametrize(
    ("platform", "best", "others"),
    [
        ("linux", "path/opt", ["path/opt-22"]),
        ("linux", "path/opt-22", ["path/opt-9", "path/opt-23.txt", "path/mlir-opt-24"]),
        ("linux", "path/opt-22.exe", ["path/opt-21.exe"]),
        ("linux", "env/bin/opt", ["env/conda-meta/history"]),
        ("darwin", "brew/opt/llvm/bin/opt", ["brew/opt/llvm@21/bin/opt"]),
        ("darwin", "brew/opt/llvm@22/bin/opt", ["brew/opt/llvm@9/bin/opt"]),
        ("darwin", "path/opt-22", ["brew/opt/llvm/bin/opt"]),
    ],
)
def test_which_program_is_found(programs, tmp_path, monkeypatch, platform, best, others):
    monkeypatch.setattr(sys, "platform", platform)
    assert find_program("opt") is None
    programs(best, *others)
    assert find_program("opt") == str(tmp_path / best)


@needs_execute_bits
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="shutil.which then calls Windows itself")
@pytest.mark.parametrize("file", ["Program Files/Graphviz/bin/dot.exe", "env/Library/bin/dot.bat"])
def test_a_program_is_found_off_path_on_windows(programs, tmp_path, monkeypatch, file):
    programs(file, "env/conda-meta/history")
    monkeypatch.setenv("PATHEXT", os.pathsep.join([".exe", ".bat"]))
    monkeypatch.setattr(sys, "platform", "win32")
    assert find_program("dot") == str(tmp_path / file)


def test_a_tool_gets_and_gives_utf8_and_may_end_lines_as_windows_does():
    echo = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read() + bytes([13, 10]))"
    assert run_tool(f'"{sys.executable}" -c "{echo}"', "; é → ✓") == "; é → ✓\n"


@pytest.fixture
def accents(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    file = tmp_path / "é.ll"
    file.write_bytes('define i2 @"λ"(i2 %x) {\r\n  ret i2 %x ; ✓\r\n}\r\n'.encode())
    return str(file)


def test_redirected_output_is_utf8_whatever_the_code_page(accents, monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    assert main(["check", accents, accents]) == 0
    assert "@λ\nRefines" in output.buffer.getvalue().decode()


def test_a_closed_pipe_is_no_traceback_on_windows_either(accents, tmp_path, monkeypatch):
    def closed(text):
        monkeypatch.setattr(sys, "platform", "win32")
        raise OSError(errno.EINVAL, "Invalid argument")

    with (tmp_path / "output").open("w") as output:
        output.write = closed
        monkeypatch.setattr(sys, "stdout", output)
        assert main(["run", accents]) == 2
