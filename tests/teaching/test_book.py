"""The static pages and the slides hold all of the lessons, and need nothing else."""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from teaching_guide import follow
from ukernel.cli import main

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    follow("ukernel book", folder)
    return folder / "site"


@pytest.fixture(scope="module")
def pages(site):
    """Without the many boxes of the views, which would take long to parse."""
    boxes = re.compile(r"</?(div|span|td|th|tr)\b(?! id=)[^>]*>")
    texts = {path: boxes.sub("", path.read_text("utf-8")) for path in site.rglob("*.html")}
    return {path: BeautifulSoup(text, "html.parser") for path, text in texts.items()}


@pytest.mark.parametrize("folder", [".", "slides"])
@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_output_and_cell_is_there(site, pages, folder, notebook):
    path = site / folder / f"{notebook.stem}.html"
    html = path.read_text("utf-8")
    listings = [listing.text.split() for listing in pages[path].select("pre.code")]
    for cell in json.loads(notebook.read_bytes())["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and not source.startswith("%%answer"):
            assert source.split() in listings
            for output in cell["outputs"]:
                assert "".join(output.get("data", {}).get("text/html", "")) in html
    assert not pages[path].select("details[open]")
    assert re.search('<pre class="code">[^<]*<span', html)


def test_links_lead_somewhere_and_nothing_is_fetched(site, pages):
    for path, page in pages.items():
        for link in page.select("a[href]"):
            address = urlsplit(link["href"])
            if not address.scheme:
                target = pages[(path.parent / unquote(address.path)).resolve()]
                assert not address.fragment or target.find(id=unquote(address.fragment)), link
        fetched = [each.get("src") or each["href"] for each in page.select("[src], link[href]")]
        own = [address for address in fetched if not address.startswith("data:")]
        assert all(path.name == "index.html" and (site / address).is_file() for address in own)
    assert len(pages[site / "index.html"].select("h2")) == len(NOTEBOOKS)


def test_a_slide_names_its_section_and_has_at_most_one_example(site, pages):
    slides = [slide for page in pages.values() for slide in page.select("section")]
    assert len(slides) > 10 * len(NOTEBOOKS)
    for slide in slides:
        assert slide.footer.contents[0].text.strip()
    for deck in (site / "slides").iterdir():
        parts = deck.read_text("utf-8").split("<section")
        assert max(part.count('class="example"') for part in parts) == 1


def test_only_its_own_pages_are_replaced(tmp_path, capsys):
    command = ["book", str(tmp_path), str(NOTEBOOKS[0])]
    assert main(command) == main(command) == 0
    (tmp_path / "index.html").write_text("Mine")
    assert main(command) == 2
    assert (tmp_path / "index.html").read_text() == "Mine"
    assert main(["book", str(tmp_path), str(tmp_path / "index.html")]) == 2
    assert "is not a notebook" in capsys.readouterr().err


def test_notebooks_of_ones_own_keep_their_pictures_and_any_name(tmp_path, capsys):
    plot = {"output_type": "display_data", "data": {"image/png": "AAAA\n", "text/plain": "plot"}}
    text = json.dumps({"cells": [{"cell_type": "code", "source": "plot()", "outputs": [plot]}]})
    for name in ("my #1", "index"):
        (tmp_path / f"{name}.ipynb").write_text(text)
    assert main(["book", str(tmp_path), str(tmp_path / "my #1.ipynb")]) == 0
    assert 'href="my%20%231.html"' in (tmp_path / "index.html").read_text("utf-8")
    assert 'src="data:image/png;base64,AAAA"' in (tmp_path / "my #1.html").read_text("utf-8")
    assert main(["book", str(tmp_path), str(tmp_path / "index.ipynb")]) == 2
    assert main(["book", str(tmp_path / "index.ipynb")]) == 2
    assert re.search("two pages.*folder for the pages first", capsys.readouterr().err, re.DOTALL)
