"""The examples, the links and the paths in the manual hold."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "ukernel"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


# Files and folders that a reader makes, by following the manual or in a folder of their own.
MADE_BY_THE_READER = {
    *("ukernel/dialects/toy.py", "ukernel/passes/sub_to_add.py"),
    *("ukernel/views/uses.py", "ukernel/kernel/commands/uses.py"),
    *("dist/", "site/slides/", "source/", "release/lesson12/"),
    *("submitted/", "submitted/STUDENT/lesson12/", "json.py", "random.py"),
}
# The examples of these pages need a setting, which tests of their own provide.
TESTED_ELSEWHERE = {
    "adding-an-op.md",
    "built-in-ops.md",
    "contributing.md",
    "passes.md",
    "teaching.md",
}
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
EXAMPLES = {
    page.stem: examples
    for page in PAGES
    if page.name not in TESTED_ELSEWHERE and (examples := EXAMPLE.findall(page.read_text("utf-8")))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_each_python_example_prints_the_text_below_it(page, capsys):
    variables = {}
    for code, output in EXAMPLES[page]:
        exec(code, variables)
        assert capsys.readouterr().out.split() == output.split()


def test_the_code_that_the_architecture_quotes_is_in_the_file_that_it_names():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    quotes = re.findall(r"`([\w/]+\.py)`[^`]*```py\n(.*?)```", text, re.DOTALL)
    assert len(quotes) == text.count("```py\n") > 0
    for path, code in quotes:
        assert code in (PACKAGE / path).read_text("utf-8")


def named_paths(text):
    """Whatever ends in .py, and the folders that stand between backquotes."""
    files = re.findall(r"(?<![\w./*-])(?:\w+/)*\w+\.py\b", text)
    return {*files, *re.findall(r"`((?:\w+/)+)`", text)}


def comments_and_docstrings(file):
    source = file.read_text("utf-8")
    return "\n".join(re.findall(r'""".*?"""|# [^\n]*', source, re.DOTALL))


def test_every_path_that_the_manual_or_a_comment_names_exists():
    tops = ["ukernel", "tests", "scripts", "benchmarks", "deploy"]
    found = [each for top in tops for each in (ROOT / top).rglob("*.py")]
    # A path may leave out the folders that its context makes clear.
    endings = {
        "/".join(parts[start:end]) + "/" * (end < len(parts))
        for parts in (each.relative_to(ROOT).parts for each in found)
        for end in range(1, len(parts) + 1)
        for start in range(end)
    }
    texts = {page: page.read_text("utf-8") for page in PAGES}
    texts |= {file: comments_and_docstrings(file) for file in PACKAGE.rglob("*.py")}
    missing = [
        f"{file.relative_to(ROOT)} names {path}"
        for file, text in texts.items()
        for path in named_paths(text) - endings - MADE_BY_THE_READER
        if not (ROOT / path).exists()
    ]
    assert not missing, "\n".join(missing)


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
