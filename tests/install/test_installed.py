"""What a user gets from a wheel, an sdist or a git URL, away from the checkout."""

import ipaddress
import json
import re
import sys
import zipfile
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from browser.lab import Notebook, open_lab, serve
from environments import Environment, run
from product.programs import define, pair_text
from tools import tool

ROOT = Path(__file__).parents[2]
EXTENSION = "share/jupyter/labextensions/ukernel-jupyterlab"
KERNELSPEC = "share/jupyter/kernels/ukernel/kernel.json"
FILES = {
    "double.ll": define('i4 @"λ"(i4 %x)', "%r = mul i4 %x, 2; ret i4 %r"),
    "by-zero.ll": define("i4 @f(i4 %x)", "%r = udiv i4 %x, 0; ret i4 %r"),
    "pair.ll": pair_text("i32 @f(i32 %x)", "%r = add i32 %x, 0; ret i32 %r", "ret i32 %x"),
}
# For each command of the plain install: its arguments, its exit status, and what it says.
PLAIN_USES = [
    ("run double.ll", 0, "Behaviors of @λ"),
    ("check pair.ll --engine solve", 0, "Refines"),
    ("opt double.ll -p double-to-add --check", 1, "add i4 %x, %x"),
    ("opt double.ll --with mlir-opt", 2, "mlir-opt is not installed"),
    ("lint by-zero.ll", 0, "zero"),
    ("hunt double-to-add", 1, "undef"),
    ("graph double.ll", 0, "ret i4 %r"),
    ("graph double.ll -o graph.svg", 2, "pip install pygraphviz"),
    ("lab", 2, "install ipykernel ipywidgets jupyterlab"),
    ("install-kernel", 2, "install ipykernel ipywidgets jupyterlab"),
    ("homework course --seed 1", 2, "install nbgrader"),
    ("book pages", 2, "install mistune"),
    ("link https://example.org/ double.ll", 0, "playground.ipynb#ir="),
    ("doctor", 1, "The command line works"),
]


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """`build` makes an sdist first, and the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def plain(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("plain"), wheel)
    for name, text in FILES.items():
        (environment.home / name).write_bytes(text.encode())
    return environment


@pytest.fixture(scope="module")
def full(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("full"), wheel, "lab")


@pytest.fixture(scope="module")
def server(full):
    """`ukernel lab`, in a folder that already holds a learner's work."""
    folder = full.home / "ukernel-lessons"
    folder.mkdir()
    (folder / "02-undef.ipynb").write_text("my work")
    (folder / "random.py").write_text("raise SystemExit('not the random of Python')")
    with serve(full.home, launcher=[full.ukernel, "lab", "--"], environment=full.variables) as up:
        yield up


def test_a_git_url_gives_the_same_files_as_the_sdist(wheel, tmp_path):
    repository = tmp_path / "ukernel.git"
    git = [tool("git", version=None), "--git-dir", repository, "--work-tree", ROOT]
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(git[0], "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot")
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    # An older pip takes a URL only if it names a host.
    url = f"ukernel[lab] @ git+{repository.as_uri().replace('///', '//localhost/', 1)}"
    run(sys.executable, "-m", "pip", "wheel", *flags, url, cwd=tmp_path)
    assert contents(tmp_path / wheel.name) == contents(wheel)


def test_the_wheel_carries_our_license_and_those_of_the_bundled_code(wheel):
    files = {re.sub(r"^ukernel-[^/]*/(data/)?", "", k): v for k, v in contents(wheel).items()}
    assert b"License-Expression: MIT" in files["METADATA"]
    assert b"Copyright (c) 2026 the ukernel authors" in files["licenses/LICENSE"]
    assert json.loads(files[f"{EXTENSION}/package.json"])["license"] == "MIT"
    bundled = json.loads(files[f"{EXTENSION}/static/third-party-licenses.json"])["packages"]
    assert {"css-loader", "style-loader"} <= {package["name"] for package in bundled}
    assert all(p["licenseId"] == "MIT" and "Copyright" in p["extractedText"] for p in bundled)


def test_the_wheel_carries_what_clang_printed_for_the_lessons(wheel):
    stored = {
        path.relative_to(ROOT).as_posix() for path in ROOT.glob("ukernel/frontends/stored/*/*")
    }
    assert stored and stored <= set(contents(wheel))


def test_the_plain_install_has_no_jupyter(plain):
    assert [path.name for path in plain.packages.iterdir() if "jupyter" in path.name] == []
    imported = run(plain.python, "-c", "import IPython", check=False, env=plain.variables)
    assert "No module named 'IPython'" in imported.stderr


@pytest.mark.parametrize(("arguments", "status", "words"), PLAIN_USES)
def test_a_command_works_in_the_plain_install_or_says_what_to_install(
    plain, arguments, status, words
):
    # An ASCII locale stands in for a code page of Windows, and a default encoding is an error.
    done = plain.run(
        *arguments.split(),
        LC_ALL="C",
        PYTHONUTF8="0",
        PYTHONCOERCECLOCALE="0",
        PYTHONWARNDEFAULTENCODING="1",
        PYTHONWARNINGS="error::EncodingWarning",
    )
    assert "Traceback" not in done.stderr
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done
    assert not (plain.home / "ukernel-lessons").exists()


def test_every_command_is_tried_in_the_plain_install(plain):
    commands = re.findall(r"^    ([a-z][\w-]*)", plain.run("--help").stdout, re.MULTILINE)
    assert set(commands) == {arguments.split()[0] for arguments, _, _ in PLAIN_USES}


def test_without_numpy_a_command_points_to_the_doctor_who_still_works(plain, tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('DLL load failed')")
    (tmp_path / "z3.py").write_text("import os; os._exit(70)")
    refused = plain.run("run", "double.ll", PYTHONPATH=str(tmp_path))
    assert refused.returncode == 2 and "ukernel doctor" in refused.stderr
    examined = plain.run("doctor", PYTHONPATH=str(tmp_path))
    assert (examined.returncode, examined.stderr) == (2, "")
    assert re.search(r"✗ NumPy .*DLL load failed\n.*--force-reinstall numpy", examined.stdout)
    assert re.search(r"✗ Z3 .*exit status 70\n.*--force-reinstall z3-solver", examined.stdout)


@pytest.mark.draws_graphs
def test_the_doctor_finds_the_full_install_whole_without_llvm(full):
    done = full.run("doctor")
    assert (done.returncode, "✗" in done.stdout) == (0, False), done.stdout
    assert str((full.prefix / KERNELSPEC).parent) in done.stdout
    assert re.search(r"- mlir-opt +not installed", done.stdout)


def test_lab_hands_out_the_lessons_around_the_learners_work(server):
    folder = server.folder / "ukernel-lessons"
    assert (folder / "02-undef.ipynb").read_text() == "my work"
    for lesson in (ROOT / "notebooks").glob("*.ipynb"):
        if lesson.name != "02-undef.ipynb":
            assert (folder / lesson.name).read_bytes() == lesson.read_bytes()


def test_lab_listens_on_loopback_only_and_wants_its_token(server):
    sockets = psutil.Process(server.pid).net_connections()
    addresses = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
    assert addresses and all(ipaddress.ip_address(ip).is_loopback for ip in addresses)

    def status(query):
        connection = HTTPConnection(server.url.removeprefix("http://"))
        connection.request("GET", f"/api/contents/00-tour.ipynb{query}")
        with connection.getresponse() as response:
            connection.close()
            return response.status

    assert len(server.token) >= 32
    assert [status(""), status("?token=no"), status(f"?token={server.token}")] == [403, 403, 200]


@pytest.mark.draws_graphs
def test_lab_serves_pictures_highlighting_explorers_and_exercises(full, server):
    chromium = tool("chromium", version=None)
    with open_lab(server, chromium) as page, Notebook(page, "00-tour.ipynb") as notebook:
        notebook.command("notebook:clear-all-cell-outputs")
        program = notebook.find("^define")
        expect(notebook.cells.nth(program).locator(".ukernel-op").first).to_have_text("define")
        expect(notebook.run(program)).to_contain_text("Behaviors of")

        def output_of(source):
            notebook.write(program, source)
            return notebook.run(program)

        picture = output_of("%graph cfg").locator("img")
        assert picture.evaluate("img => img.decode().then(() => img.naturalWidth)") > 0
        expect(output_of("%explore passes").locator("select").first).to_be_visible()
        expect(output_of("%%answer break-halving\nx = 9")).to_contain_text("✓ Right")
        where = output_of("import ukernel; print(ukernel.__file__)")
        expect(where).to_contain_text(str(full.packages / "ukernel"))
