import zlib
from base64 import urlsafe_b64decode

import pytest

import ukernel
from cell_samples import DOUBLE
from notebook_shell import notebook_shell
from ukernel.api.links import link_to
from ukernel.cli import main
from ukernel.ir.errors import InvalidRequest

PLAYGROUND = "https://example.org/course/live/lab/index.html?path=playground.ipynb#ir="


@pytest.fixture
def notebook(tmp_path):
    with notebook_shell(tmp_path) as shell:
        yield shell


@pytest.mark.parametrize(
    "page", ["", "/", "/02-undef.html#top", "/live/", "/live/lab/index.html?path=00-tour.ipynb"]
)
def test_any_page_names_the_site_and_the_fragment_holds_the_text(page):
    link = link_to(ukernel.parse(DOUBLE), f"https://example.org/course{page}")
    assert link.startswith(PLAYGROUND)
    packed = urlsafe_b64decode(link.removeprefix(PLAYGROUND) + "==")
    assert zlib.decompress(packed).decode() == DOUBLE.strip("\n")


@pytest.mark.parametrize("site", ["example.org", "javascript:alert(1)", "http://[", ""])
def test_a_site_is_a_web_address(site):
    with pytest.raises(InvalidRequest, match="not a web address"):
        link_to(ukernel.parse(DOUBLE), site)


def test_the_terminal_and_a_notebook_make_the_same_link(notebook, tmp_path, capsys):
    (file := tmp_path / "double.ll").write_text(DOUBLE)
    assert main(["link", "https://example.org/course", str(file)]) == 0
    printed = capsys.readouterr().out.strip()
    assert printed.startswith(PLAYGROUND)
    assert notebook.run(DOUBLE + "%link https://example.org/course").text == printed
    assert "name the live site" in str(notebook.run("%link").error)


def test_a_shared_cell_shows_its_program(notebook):
    assert notebook.run(f"%%shared\n{DOUBLE}").text == notebook.run(DOUBLE).text != ""


@pytest.mark.parametrize(
    "text",
    [
        "ran = 1",
        "%%time\nran = 1",
        f"%%ir ran\n{DOUBLE}",
        f"{DOUBLE}%opt dce --as ran",
        f"{DOUBLE}\r%opt dce --as ran",
        f"%opt dce --as ran\u2028{DOUBLE}",
        "'''); ran = 1; ('''",
        "int main(void) { return 0; }",
    ],
)
def test_a_shared_cell_is_only_ever_ir(notebook, text):
    notebook.run(DOUBLE)
    notebook.run(f"%%shared\n{text}")
    assert "ran" not in notebook.session.variables
    assert notebook.session.last is None or notebook.session.last._compiled is None
