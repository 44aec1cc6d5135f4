"""The examples and the links in the manual hold."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


# The examples of these pages need a setting, which tests of their own provide.
TESTED_ELSEWHERE = {
    "architecture.md",
    "adding-an-op.md",
    "contributing.md",
    "passes.md",
    "teaching.md",
}
EXAMPLES = [
    pytest.param(code, output, id=page.stem)
    for page in PAGES
    if page.name not in TESTED_ELSEWHERE
    for code, output in re.findall(
        r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text("utf-8"), re.DOTALL
    )
]


@pytest.mark.parametrize(("code", "output"), EXAMPLES)
def test_a_python_example_prints_the_text_below_it(code, output, capsys):
    exec(code, {})
    assert capsys.readouterr().out.split() == output.split()


def test_the_table_of_ops_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_op_table.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run `make docs`."


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_its_heading():
    links = [
        (page.parent / file if file else page, anchor)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for file, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        )
        if file or anchor
    ]
    assert links
    assert [file for file, _ in links if not file.exists()] == []
    assert [
        (file, anchor) for file, anchor in links if anchor and anchor not in anchors(file)
    ] == []
