"""The verdicts that the prose of the lessons relies on. nbval alone would accept any stored one."""

import re
import subprocess
from functools import cache
from pathlib import Path

import nbformat
import pytest

import ukernel
from tools import tool
from ukernel.kernel.cells import holds_ir, split_commands, split_header

FOLDER = Path(__file__).parents[2] / "notebooks"
SPECULATION, CONFLICTS, PASSES = "05-speculation", "06-conflicting-passes", "12-write-a-pass"
PURITY = "07-purity"
POISON, GUARDS = "03-poison", "08-guards"

# Columns: branch=ub and branch=either, then the same two with undef=poison.
BRANCHES = {
    "GVN": "yes no yes no",
    "unswitch": "no yes no yes",
    "unswitch with freeze": "yes yes yes yes",
    "hoist a guarded division": "yes no yes no",
    "x * 2 to x + x": "no no yes yes",
    "duplicate a freeze": "no no no no",
}
# Columns: select=chosen, any, ub and either.
SELECTS = {
    "branch to select": "yes no yes yes",
    "select to branch": "no no yes no",
    "select to or": "no yes no no",
    "udiv to select": "yes yes no yes",
    "drop an undef arm": "no yes no no",
    "hoist a select": "yes yes no yes",
}
LENIENT_SELECTS = {"branch to select": "no no no yes", "select to branch": "yes yes yes yes"}
MENDED = dict.fromkeys(["select to branch", "select to or", "drop an undef arm"], "yes")

# Columns: CSE, delete, merge, loads, hoist the map, and hoist from a map.
INDEX_REPAIRS = (
    "pure wrong yes yes yes yes yes "
    "no effects alone wrong yes yes yes LOST yes "
    "speculatable alone refines LOST LOST LOST LOST yes "
    "no traits refines LOST LOST LOST LOST yes "
    "a private read refines yes yes yes LOST yes "
    "tied refines yes yes yes yes yes "
    "a barrier refines yes yes yes yes LOST "
    "arguments refines yes yes yes yes yes"
)
MASK_REPAIRS = "tied refines wrong LOST a barrier refines refines yes"


@cache
def cells(lesson):
    notebook = nbformat.read(FOLDER / f"{lesson}.ipynb", as_version=4)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def named_programs(lesson):
    for cell in cells(lesson):
        header, body = split_header(cell.source)
        if header and header.name in ("ir", "puzzle") and header.arguments.strip():
            yield header.arguments.split()[0], split_commands(body)[1].strip()


def stored(lesson, code):
    """The text, folded parts included, of the one cell that has this code."""
    (cell,) = (cell for cell in cells(lesson) if code in cell.source)
    shown = " ".join(each.get("text") or each.data["text/html"] for each in cell.outputs)
    return " ".join(re.sub(r"<[^>]*>", " ", shown).split())


@pytest.fixture(scope="module")
def conflicts():
    """The variables of lesson 6, after its Python cells have run."""
    names = {name: ukernel.parse(text) for name, text in named_programs(CONFLICTS)}
    for cell in cells(CONFLICTS):
        if not cell.source.startswith("%") and not holds_ir(cell.source):
            exec(cell.source, names)
    return names


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("branch_table", BRANCHES),
        ("select_table", SELECTS),
        ("lenient_table", LENIENT_SELECTS),
        ("mended_table", MENDED),
    ],
)
def test_each_verdict_of_a_table(conflicts, table, expected):
    rows = {}
    for (row, _), report in conflicts[table].items():
        word = {"refines": "yes", "wrong": "no"}[report.verdict]
        rows[row] = f"{rows.get(row, '')} {word}".strip()
        # A pass that did nothing would refine under any semantics.
        if (table, row) != ("mended_table", "drop an undef arm"):
            assert body_of(report.source) != body_of(report.target), row
    assert rows == expected


def body_of(program):
    return re.search(rf"@{program.name}\(.*?\n}}", program.text, re.DOTALL)[0]


def test_unswitching_and_gvn_miscompile_under_either_reading(conflicts):
    source, both = conflicts["repeat"], conflicts["both"]
    mended = source.apply("unswitch,gvn")
    for reading, added in (("branch=ub", "undefined behavior"), ("branch=either", "print(poison)")):
        report = ukernel.check(source, both, inputs="x=1 n=0 y=poison", semantics=reading)
        assert report.verdict == "wrong" and added in report.reason
    assert ukernel.check(source, mended).verdict == "refines"


@pytest.mark.parametrize(
    ("lesson", "before", "after"),
    [
        (SPECULATION, "spread", "hoisted"),
        (PURITY, "product", "real_product"),
        (PURITY, "sums", "real_sums"),
        (GUARDS, "repeat", "hoisted"),
    ],
)
def test_the_stored_output_of_mlir_opt_is_what_the_tool_prints(lesson, before, after):
    programs = dict(named_programs(lesson))
    command, version, output = re.fullmatch(
        r"// The output of: mlir-opt (.*?)\n// LLVM version (\d+)\.\S+\n(.*)",
        programs[after],
        re.DOTALL,
    ).groups()
    done = subprocess.run(
        [tool("mlir-opt", version), *command.split()],
        input=programs[before],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.strip() == output


def test_the_stored_output_of_mlir_opt_divides_by_zero():
    programs = {name: ukernel.parse(text) for name, text in named_programs(SPECULATION)}
    report = ukernel.check(programs["spread"], programs["hoisted"])
    assert report.verdict == "wrong" and "division by zero" in report.reason


@pytest.mark.parametrize(
    ("lesson", "code", "pattern"),
    [
        (SPECULATION, "@divide_first(", "Wrong.*Refines"),
        (SPECULATION, "moves = ", "add( refines){4} divide refines refines wrong wrong"),
        (SPECULATION, "moves = ", "may loop( wrong){4} print( wrong){4}"),
        (SPECULATION, "in loops.functions", "while_loop.*?wrong.*do_loop.*?refines"),
        (SPECULATION, "for traits in", "mlir-22: wrong default: refines"),
        (CONFLICTS, "%%puzzle", r"Wrong.*print\(.*?poison"),
        (CONFLICTS, "%opt licm:guarded", "Wrong.*division by zero"),
        (PURITY, "%%puzzle sums", "Wrong.*111 , 111.*111 , 101"),
        (PURITY, "@twice(", "Refines.*replaced %again"),
        (PURITY, "@cell(", "Refines.*replaced %second.*kept %other.*kept %third"),
        (PURITY, "%audit", "At fault: linalg.index, vector.mask"),
        (PURITY, "real = ", "product.*?wrong.* 4 , 8 .* 4 , 14 .*sums.*?wrong.*111 , 111"),
        (PURITY, "after.remarks", "refines: kept %k"),
        (PURITY, "repairs = ", f"{INDEX_REPAIRS}$"),
        (PURITY, "plain = ", f"{MASK_REPAIRS}$"),
        (PURITY, "programs = ", "product.*?refines.*sums.*?refines.*reads.*?refines"),
        (POISON, "@set_low_bit", "returns 1 .*returns ☠ poison"),
        (POISON, "%opt mem2reg", r"Refines.*phi i4 \[ undef"),
        (POISON, "%opt zero-initialize", r"Refines.*phi i4 \[ 0"),
        (POISON, "%check zeroed", "Refines.*Wrong"),
        (SPECULATION, "%%ir peek", "Wrong.*%p = null"),
        (SPECULATION, "hoists = ", r"nonnull ✗ wrong[^✓✗]*p\[1\]"),
        (SPECULATION, "hoists = ", r"\(1\) ✓ refines.*over a store ✗ wrong"),
        (GUARDS, "%%puzzle", "Wrong.*undefined behavior.*abort"),
        (GUARDS, "%audit", "At fault: linalg.matmul"),
        (GUARDS, "%check repeat", "Wrong.*shapes of linalg.matmul do not fit"),
        (GUARDS, "for traits in", "mlir-22: wrong default: refines"),
        (GUARDS, "%opt advance --input", "Refines.*left %p below the cf.assert of line 8"),
        (GUARDS, "%opt advance:witnesses", "Refines.*moved %p above %b_ok.holds"),
        (GUARDS, "%check witnessed", "Wrong.*division by zero"),
        (GUARDS, "@lookup", r"poison \(line 4: an index of tensor.extract is out of bounds"),
        (GUARDS, "@outer", "returns.*aborts.*out of memory"),
        (GUARDS, "@thrifty", "@thrifty: 64 bytes"),
        (GUARDS, "--as eager", "Refines.*@thrifty: 128 bytes"),
        (GUARDS, "@reader", "Refines.*made %grid a view"),
        (GUARDS, "@writer", "Wrong"),
        (GUARDS, "writer.apply", "kept the copy"),
        (PASSES, "@subtract(", "Refines.*Wrong.*?%x = undef"),
        (PASSES, "%hunt negate", "Miscompilation found.*overflow under nsw"),
        (PASSES, "hunt(negate_safely", "No miscompilation found"),
        (PASSES, "hunt(reusing(alike", "Miscompilation found"),
        (PASSES, "hunt(careful_reuse", "No miscompilation found"),
        (PASSES, "%opt careful_reuse", "Wrong"),
        (PASSES, "mended_reuse =", "refines"),
        (PASSES, "the whole pipeline", "refines negate: wrong sccp: refines.*lize: refines$"),
    ],
)
def test_a_stored_output_says_what_the_prose_does(lesson, code, pattern):
    assert re.search(pattern, stored(lesson, code))


@pytest.mark.parametrize(
    ("code", "verdicts"),
    [
        ("designs = ", "refines wrong refines refines wrong refines wrong wrong refines"),
        ("%table outer", "refines wrong refines wrong"),
        ("%table plan", "refines wrong"),
    ],
)
def test_what_exact_errors_forbid(code, verdicts):
    (cell,) = (cell for cell in cells(GUARDS) if code in cell.source)
    shown = cell.outputs[0].data["text/plain"]
    # A caveat may quote a verdict.
    assert re.findall('(?<!")(?:refines|wrong|unknown)', shown) == verdicts.split()


def test_a_lie_about_division_needs_both_passes_or_a_spiteful_one():
    source = ukernel.parse(dict(named_programs(GUARDS))["two"]).apply("guards-to-witnesses")

    def verdict(passes, semantics="default"):
        target = source.apply(passes, traits="arith.divui=pure")
        return ukernel.check(source, target, semantics=semantics).verdict

    assert verdict("hoist") == verdict("advance") == "refines"
    assert verdict("hoist,advance") == verdict("spite") == "wrong"
    assert verdict("hoist,advance", "division=poison") == "refines"
    assert verdict("hoist,advance", "division=abort") == "wrong"
