"""The live site, built once from a wheel, and used from a plain file server with no other host."""

import json
import os
import re
import sys
import zlib
from base64 import urlsafe_b64encode
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import ukernel
from benchmarks.local_site import open_browser, serve_book, wait_for_lab
from cell_samples import DOUBLE, ENDLESS_WORK
from install.environments import Environment, run
from live import LiveNotebook, store, stored, text_of
from teaching.teaching_guide import nbgrader, references, released_course, totals
from tools import tool
from ukernel.api.links import link_to

TESTS = Path(__file__).parents[1]
LESSONS = sorted((TESTS.parent / "notebooks").glob("*.ipynb"))
TOUR, PLAYGROUND = "00-tour.ipynb", "playground.ipynb"
WIDE_PAIR = """\
define i32 @src(i32 noundef %x, i32 noundef %y) {
  %both = and i32 %x, %y
  %either = or i32 %x, %y
  %r = add i32 %both, %either
  ret i32 %r
}
define i32 @tgt(i32 noundef %x, i32 noundef %y) {
  %r = add i32 %x, %y
  ret i32 %r
}
"""
DIAMOND = """\
define i1 @f(i1 %c) {
entry:
  br i1 %c, label %arm, label %join
arm:
  br label %join
join:
  ret i1 %c
}
"""
# A new kernel for each lesson would take as long as all their cells.
FORGET = """%reset -f
get_ipython().ukernel.session.__init__(get_ipython().user_ns)
get_ipython().ukernel._ops.defined = {}"""
ANSWER = "%%answer break-halving\nx = 9"
# Before the notebook has asked for a kernel, and while it waits for one.
RUN_TOO_EARLY = """async path => {
    const {commands} = jupyterapp;
    const panel = await commands.execute('docmanager:open', {path});
    const asked = new Promise(resolve => panel.sessionContext.statusChanged.connect(resolve));
    await panel.context.ready;
    const run = at => {
        panel.content.activeCellIndex = at;
        commands.execute('notebook:run-cell', {widgetId: panel.id});
    };
    run(0);
    await asked;
    [1, 2].forEach(run);
}"""
COUNT_DURING_SAVE = """({context, model}) => context.saveState.connect(
    () => queueMicrotask(() => { model.cells.get(0).executionCount = 7; }))"""
HOLD_SAVES = """key => new Promise(held =>
    navigator.locks.request(key, () => new Promise(release => held(release))))"""
NEVER_SAVE = "panel => { panel.context.save = () => new Promise(() => {}); }"


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    programs = {str(Path(tool(name, version=None)).parent) for name in ("npm", "node")}
    scratch, folder = tmp_path_factory.mktemp("wheel"), tmp_path_factory.mktemp("live")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch, cwd=TESTS.parent)
    installed = Environment(scratch, next(scratch.glob("*.whl")), "live")
    settings = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    path = os.pathsep.join([*programs, os.defpath])
    built = installed.run("book", folder, "--live", PATH=path, **settings)
    if re.search("since (npm|pip) failed", built.stderr) and not os.environ.get("CI"):
        pytest.skip(f"the site's packages cannot be fetched: {built.stderr}")
    assert built.returncode == 0, built.stderr
    with serve_book(folder) as served:
        yield served


@pytest.fixture(scope="module")
def page(site, chromium):
    with open_browser(site, chromium) as opened:
        opened.context.on("dialog", lambda dialog: dialog.accept())
        opened.goto(link_to(ukernel.parse(DOUBLE), site.url))
        # Until then, the link may still bring the playground to the front.
        opened.locator(".jp-OutputArea .ukernel").wait_for()
        wait_for_lab(opened)
        yield opened
    assert site.blocked == []


@pytest.fixture
def playground(page):
    yield (notebook := LiveNotebook(page, PLAYGROUND))
    # An endless cell of a test that failed would hold up all the others.
    notebook._panel.evaluate("panel => panel.sessionContext.session.kernel.interrupt()")


def answers(notebook, *sources):
    return [text_of(result["outputs"]) for result in notebook.execute(*sources)]


def test_a_link_from_outside_shows_its_program(playground):
    expect(playground.root.locator(".ukernel", has_text="Behaviors of @f")).to_be_visible()


def test_the_solver_is_fetched_only_when_a_wide_pair_needs_it(site, playground):
    expect(playground.run(1)).to_contain_text("Wrong")
    assert not [path for path, _ in site.sent if "/z3-" in path]
    expect(playground.run(playground.add(WIDE_PAIR))).to_contain_text("Refines")
    assert [path for path, _ in site.sent if "/z3-" in path]


def test_a_cell_of_ir_is_highlighted_as_ir(playground):
    playground.output(1)
    comment = playground.root.locator(".cm-line span", has_text="; May a compiler turn")
    expect(comment).to_have_count(1)


def test_graphviz_draws_a_dominator_tree(playground):
    picture = playground.run(playground.add(DIAMOND + "%graph dom")).locator("img").first
    assert picture.evaluate("img => img.decode().then(() => img.naturalHeight)") > 50


def test_an_explorer_flips_its_verdict(playground):
    explorer = playground.run(playground.add(DOUBLE + "%explore passes --passes dce"))
    expect(explorer).to_contain_text("✓ Refines")
    explorer.locator("select").first.select_option("double-to-add (unsound)")
    expect(explorer).to_contain_text("✗ Wrong")


def test_completion_and_help_know_ir_and_python(playground):
    for code, wanted in [("define i8 @f() {\n  %r = fre", "freeze"), ("isinst", "isinstance")]:
        offered = playground.ask("requestComplete", code=code, cursor_pos=len(code))
        assert wanted in offered["matches"]
        code = code.removesuffix(wanted[:3]).removesuffix(wanted[:6]) + wanted
        assert playground.ask("requestInspect", code=code, cursor_pos=len(code))["found"]


def test_what_needs_another_program_says_so_in_one_line(playground):
    cells = ["%%c\nint main(void) { return 41; }", DOUBLE + "%opt --with 'opt -S'", "!ls"]
    for said in answers(playground, *cells):
        assert "needs the installed ukernel" in said
        assert "\n" not in said


def test_indices_of_32_bits_lose_no_row_and_no_input(playground):
    # Three keys of 22 bits fill the packed key, which is then renumbered and multiplied again.
    groups = """
import numpy as np
from ukernel.engines.enumerator.arrays import group
spread = np.arange(4096, dtype=np.uint64)
keys = [spread << np.uint64(40), (spread % 2) * (2**22 - 1), (spread % 3 == 0) * (2**22 - 1)]
np.dtype(np.intp).itemsize, len(group(keys)[0]), len(group([*keys[::-1], *keys])[0])"""
    inputs = f"""
import ukernel
from ukernel.engines.enumerator.grid import InputGrid
from ukernel.inputs.domain import domain_of
from ukernel.syntax import read
domain = domain_of([read({WIDE_PAIR!r}).functions["src"]], ukernel.Semantics())
axes = InputGrid.whole(domain).axes
grid = InputGrid(domain, axes, (range(2**31 - 1, 2**31 + 1), range(2**32 - 1, 2**32)))
[each.tolist() for each in grid.indices(np.arange(2))]"""
    assert answers(playground, groups, inputs) == [
        "(4, 4096, 4096)",
        "[[2147483647, 2147483648], [4294967295, 4294967295]]",
    ]


def test_an_endless_cell_can_be_stopped_without_special_headers(page, playground):
    assert not page.evaluate("crossOriginIsolated")
    cell = playground.add("kept = 7\nprint('started', flush=True)\nwhile True: pass")
    playground.start(cell)
    expect(playground.output(cell)).to_contain_text("started")
    playground.command("notebook:interrupt-kernel")
    expect(playground.output(cell)).to_contain_text("Interrupted")
    playground.wait_until_idle()
    assert answers(playground, "kept") == ["7"]


def test_long_work_shows_progress_until_it_is_stopped(playground):
    playground.start(cell := playground.add(ENDLESS_WORK))
    output, bar = playground.output(cell), playground.root.locator(".ukernel-progress")
    expect(bar).to_be_visible()
    playground.command("notebook:interrupt-kernel")
    expect(output).to_contain_text("Interrupted")
    expect(bar).to_have_count(0)


def test_python_reads_and_writes_the_file_browsers_files(page, playground):
    file = {"type": "file", "format": "text", "content": DIAMOND}
    page.evaluate("file => jupyterapp.serviceManager.contents.save('given.ll', file)", file)
    copy = "import ukernel\nwith open('made.ll', 'w') as f: f.write(ukernel.load('given.ll').text)"
    assert answers(playground, copy) == [""]
    read = "jupyterapp.serviceManager.contents.get('made.ll', {content: true, format: 'text'})"
    assert page.evaluate(read)["content"] == DIAMOND


def test_a_link_opens_in_a_page_that_is_already_open(site, page, playground):
    text = DIAMOND.replace("@f", "@linked")
    expected = link_to(ukernel.parse(text), site.url)
    assert answers(playground, text, "%link")[1].split("#")[0] == expected.split("#")[0]
    last = len(playground.sources())
    page.evaluate("hash => { location.hash = hash; }", expected.partition("#")[2])
    page.wait_for_function("!location.hash")
    expect(playground.root.locator(".jp-OutputArea", has_text="@linked")).to_be_visible()
    assert playground.sources()[last:] == [f"%%shared\n{text.strip()}"]


@pytest.mark.parametrize("text", ["ran = 1", f"{DIAMOND}%opt dce --as ran", "%%time\nran = 1"])
def test_a_link_runs_nothing_but_ir(page, playground, text):
    last = len(playground.sources())
    packed = urlsafe_b64encode(zlib.compress(text.encode())).decode()
    page.evaluate("hash => { location.hash = hash; }", f"ir={packed}")
    page.wait_for_function("!location.hash")
    cell = playground.root.locator(f'[data-windowed-list-index="{last}"]')
    expect(cell.locator(".jp-OutputArea-output")).to_have_count(1)
    # A request that came before the failed cell's reply would be dropped.
    playground.wait_until_idle()
    assert answers(playground, "'ran' in globals()") == ["False"]


def test_stored_outputs_are_drawn_without_commas_between_their_lines(page):
    tour = LiveNotebook(page, TOUR)
    stored = tour.output(tour.find("^define"))
    expect(stored.locator(".ukernel").first).to_be_visible()
    assert "\n," not in stored.inner_html()


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_gives_its_stored_outputs(playground, lesson):
    cells = [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]
    _, *results = playground.execute(FORGET, *(cell.source for cell in cells))
    for cell, result in zip(cells, results, strict=True):
        if "nbval-ignore-output" not in cell.metadata.get("tags", []):
            assert text_of(result["outputs"]) == text_of(cell.outputs), cell.source


def test_a_cell_that_is_run_before_the_kernel_has_started_waits_for_it(page, playground):
    # It shares its name with a notebook that has a kernel.
    page.evaluate("jupyterapp.serviceManager.contents.save('early', {type: 'directory'})")
    path = store(page, f"early/{PLAYGROUND}", "ran = ['at once']", "ran += ['meanwhile']", "ran")
    page.evaluate(RUN_TOO_EARLY, path)
    with LiveNotebook(page, path) as early:
        expect(early.output(2)).to_contain_text("['at once', 'meanwhile']")
    assert answers(playground, "1 + 1") == ["2"]


def test_homework_is_uploaded_answered_downloaded_and_graded(page, tmp_path):
    course = released_course(tmp_path)
    nbgrader(course, "generate_assignment", "lesson03", "--force")
    page.evaluate("jupyterapp.serviceManager.contents.save('week3', {type: 'directory'})")
    page.evaluate("jupyterapp.commands.execute('filebrowser:go-to-path', {path: 'week3'})")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload Files").click()
    chooser.value.set_files([*(course / "release/lesson03").iterdir()])
    for name in ("lesson03.ipynb", "problems.json"):
        expect(page.locator(".jp-DirListing-item", has_text=name)).to_be_visible()

    with LiveNotebook(page, "week3/lesson03.ipynb") as homework:
        for id, answer in references(course, "lesson03").items():
            cell = homework.find(header := f"%%answer homework:{id}")
            homework.write(cell, f"{header}\n{answer}")
            expect(homework.run(cell)).to_contain_text("The answer can be read")
        with page.expect_download() as download:
            homework.command("docmanager:download")
    assert download.value.suggested_filename == "lesson03.ipynb"
    download.value.save_as(course / "submitted/ada/lesson03/lesson03.ipynb")
    assert "WARNING" not in nbgrader(course, "autograde", "lesson03")
    nbgrader(course, "export")
    assert totals(course)["lesson03", "ada"] == 8


def test_a_change_during_a_save_is_saved_too(page):
    with LiveNotebook(page, store(page, "hasty.ipynb", "old"), kernel=False) as notebook:
        notebook._panel.evaluate(COUNT_DURING_SAVE)
        notebook.write(0, "new")
        notebook.wait_until_saved()
    read = "jupyterapp.serviceManager.contents.get('hasty.ipynb', {content: true})"
    (cell,) = page.evaluate(read)["content"]["cells"]
    assert (cell["source"], cell["execution_count"]) == ("new", 7)


def test_a_text_file_is_saved_as_it_is_typed(page):
    file = {"type": "file", "format": "text", "content": ""}
    page.evaluate("file => jupyterapp.serviceManager.contents.save('typed.ll', file)", file)
    page.evaluate(
        "jupyterapp.commands.execute('docmanager:open', {path: 'typed.ll'}).then(Boolean)"
    )
    page.locator(".jp-FileEditor .cm-content").click()
    page.keyboard.type("; mine")
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    read = "jupyterapp.serviceManager.contents.get('typed.ll', {content: true})"
    assert page.evaluate(read)["content"] == "; mine"


def test_a_file_is_not_renamed_over_another(page):
    names = [store(page, f"{name}.ipynb", name) for name in ("first", "second")]
    rename = "names => jupyterapp.serviceManager.contents.rename(...names).catch(e => e.message)"
    assert page.evaluate(rename, names) == "second.ipynb exists already."
    assert [stored(page, name) for name in names] == [["first"], ["second"]]


def test_two_tabs_on_one_notebook_lose_nothing(site, page):
    path = store(page, "twice.ipynb", "a", "b")
    with LiveNotebook(page, path, kernel=False) as here, page.context.new_page() as tab:
        tab.goto(f"{site.url}live/lab/index.html?workspace=other")
        wait_for_lab(tab)
        there = LiveNotebook(tab, path, kernel=False)
        # In turns, each follows the other.
        here.write(0, "here")
        expect(there.cells.first).to_contain_text("here")
        there.write(1, "there")
        expect(here.cells.last).to_contain_text("there")
        assert here.sources() == stored(page, path) == ["here", "there"]

        # At once, both versions are kept.
        release = page.evaluate_handle(HOLD_SAVES, f"ukernel {site.url}live/{path}")
        here.write(0, "one")
        there.write(0, "another")
        release.evaluate("release => release()")
        here.wait_until_saved()
        there.wait_until_saved()
        kept = [stored(page, name)[0] for name in (path, "twice-other-tab-1.ipynb")]
        assert sorted(kept) == ["another", "one"]
        for notebook in (here, there):
            expect(notebook.cells.first).to_contain_text(kept[0])
            assert not notebook.page.locator(".jp-Dialog").count()

        # One leaves before it can save.
        there._panel.evaluate(NEVER_SAVE)
        there.write(1, "last words")
        tab.goto("about:blank")
        expect(here.cells.last).to_contain_text("last words")


def test_an_answer_survives_a_reload_and_a_new_edition(site, page):
    tour = LiveNotebook(page, TOUR)
    exercise = tour.find("^%%answer break-halving")
    tour.write(exercise, ANSWER)
    expect(tour.run(exercise)).to_contain_text("✓ Right")
    tour.wait_until_saved()
    tour._panel.evaluate(NEVER_SAVE)
    tour.write(1, "Typed as the page closed")

    lesson = nbformat.read(file := site.folder / "live" / "files" / TOUR, 4)
    lesson.cells[0].source = "# A new edition"
    nbformat.write(lesson, file)
    settings = json.loads((file := site.folder / "live" / "jupyter-lite.json").read_bytes())
    settings["jupyter-config-data"]["ukernel"]["editions"][TOUR] = "new"
    file.write_text(json.dumps(settings))

    page.goto(f"{site.url}00-tour.html")
    page.get_by_text("Run this lesson").first.click()
    wait_for_lab(page)
    tour = LiveNotebook(page, TOUR)
    assert [tour.sources()[at] for at in (1, exercise)] == ["Typed as the page closed", ANSWER]
    expect(tour.output(exercise)).to_contain_text("✓ Right")
    # The playground is open too, behind it, and needs no Python yet.
    expect(page.get_by_role("tab", name=PLAYGROUND)).to_be_visible()
    running = "[...jupyterapp.serviceManager.sessions.running()].map(each => each.path)"
    assert page.evaluate(running) == [TOUR]

    page.get_by_text("Open it, and keep mine").click()
    expect(page.get_by_role("heading", name="A new edition")).to_be_visible()
    mine = LiveNotebook(page, "00-tour-mine-1.ipynb")
    with page.expect_download() as download:
        mine.command("docmanager:download")
    downloaded = nbformat.read(download.value.path(), 4)
    assert downloaded.cells[exercise].source == ANSWER
    assert downloaded.metadata.kernelspec.name == "ukernel"


def test_the_browsers_cache_hides_no_new_edition(site, page):
    file, read = site.folder / "live" / "note.txt", "fetch('../note.txt').then(got => got.text())"
    file.write_text("old")
    # A browser keeps a file the longer, the older it is.
    os.utime(file, (1e9, 1e9))
    # Where requests are intercepted, there is no cache.
    with page.context.browser.new_context() as plain:
        tab = plain.new_page()
        tab.goto(f"{site.url}live/lab/index.html")
        assert tab.evaluate(read) == "old"
        file.write_text("new")
        assert tab.evaluate(read) == "new"
        plain.set_offline(True)
        assert tab.evaluate(read) == "new"


def test_search_leads_to_a_section(site, page):
    search = page.context.new_page()
    search.goto(site.url)
    search.locator("#search input").fill("dominance frontier")
    search.locator("#search a[href*='04-dominance.html']").first.click()
    expect(search).to_have_url(re.compile(re.escape(f"{site.url}04-dominance.html")))
    expect(search.locator("main")).to_contain_text("frontier")
