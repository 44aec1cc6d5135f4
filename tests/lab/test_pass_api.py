"""What a learner's pass can ask of literals and blocks, and the help on writing one."""

import re

import pytest

import ukernel
from ukernel import Constant, Op, function_pass, rewrite
from ukernel.course.exercises.passes import EXERCISES
from ukernel.ir.registry import Language
from ukernel.kernel.commands.reference import op_help, written_ops
from ukernel.views.document import Listing

TWICE = ukernel.parse("""
define i8 @f(i8 %x) {
  %a = add i8 %x, 255
  %b = add i8 %x, -1
  %c = add i8 %x, 2
  %w = add i4 undef, -1
  %r = mul i8 %a, %b
  ret i8 %r
}""")
MASK, TRIPLE, LICM = EXERCISES[:3]


def seen_in(program, look):
    seen = []
    program.apply(function_pass(lambda function: seen.append(look(function))))
    return seen[0]


def test_equal_literals_are_one_value():
    def look(function):
        a, b, c, narrow = (op.operands[1] for op in function.ops[:4])
        made = function.before(function.ops[0]).constant(-1)
        return a == b, a is b, made == a, len({a, b, c, narrow}), len(function.uses(a))

    assert seen_in(TWICE, look) == (True, True, True, 3, 2)


def test_a_learners_cse_merges_ops_on_equal_literals():
    @function_pass
    def reuse(function):
        first = {}
        for op in function.ops:
            if (twin := first.setdefault((op.meaning, op.operands), op)) is not op:
                function.replace(op, twin)
                function.erase(op)

    assert "mul i8 %a, %a" in TWICE.apply(reuse).text


def test_literals_stay_as_they_were_written():
    text = TWICE.apply(rewrite(lambda op, build: None)).text
    assert "%x, 255" in text and "%x, -1" in text


def test_a_verifier_rule_compares_literals_too():
    rule = ukernel.verifier_rule(
        lambda op: "same" if len({*op.operands}) < len(op.operands) else None
    )
    with pytest.raises(ukernel.InvalidProgram, match="same"):
        ukernel.parse("define i8 @f() {\n %r = sub i8 1, 1\n ret i8 %r\n}", rules=rule)


@pytest.mark.parametrize(
    "text",
    [
        """define void @f(i1 %c) {
        entry: br i1 %c, label %yes, label %no
        yes: br label %no
        no: ret void }""",
        "func.func @f(%c: i1) {\n cf.cond_br %c, ^yes, ^no\n^yes: cf.br ^no\n^no: return }",
    ],
)
def test_blocks_know_their_edges(text):
    (entry, yes, no), (c,) = seen_in(ukernel.parse(text), lambda f: (f.blocks, f.arguments))
    assert (entry.condition, entry.if_true, entry.if_false) == (c, yes, no)
    assert (yes.condition, yes.if_true, no.if_false) == (None, None, None)
    assert [block.predecessors for block in (entry, yes, no)] == [[], [entry], [entry, yes]]


@pytest.mark.parametrize(
    "name",
    [
        *written_ops(Language.LLVM)[::4],
        "br",
        "phi",
        "switch",
        "cf.cond_br",
        "scf.yield",
        "OpBranch",
    ],
)
def test_the_help_on_an_op_has_a_program_with_it(name):
    (listing,) = (part for part in op_help(name) if isinstance(part, Listing))
    ukernel.parse("\n".join(line.code for line in listing.lines))
    assert any(name in line.code for line in listing.lines if line.mark)


def code_in(exercise):
    """The pieces of code in its hints that are more than a name."""
    spans = re.findall("`([^`]+)`", " ".join(" ".join(exercise.hints).split()))
    return [span for span in spans if not span.isidentifier()]


def test_the_hints_for_the_mask_can_be_pasted():
    returns, case = code_in(MASK)
    pasted = re.sub("case .*", case, MASK.starter).replace("return None", returns)
    # The first hint is about 4 alone, and the task has an 8 too.
    assert MASK.check(pasted).reason == "The pass miscompiles @rests."
    assert MASK.check(pasted.replace("x, 3", "x, k - 1")).grade == "right"


def test_the_hints_for_the_triple_can_be_pasted():
    returns, freezes = code_in(TRIPLE)
    assert "miscompiles" in TRIPLE.check(TRIPLE.starter.replace("return None", returns)).reason
    pasted = TRIPLE.starter.replace("return None", f"{freezes}; {returns}")
    assert TRIPLE.check(pasted).grade == "right"


def test_the_hints_for_licm_can_be_pasted():
    (hoists,) = re.findall("`(function.move.*?)`", LICM.task)
    body = f"if {' and '.join(code_in(LICM))}: {hoists}"
    assert LICM.check(re.sub("pass$", body, LICM.starter)).grade == "right"


@pytest.mark.parametrize(
    "mistake",
    ["build.icmp('<', x, 0)", "Op('add', (x, y))", "function.before(function.ops[-1]).add(1, 2)"],
)
def test_the_code_that_an_error_offers_can_be_pasted(mistake):
    def running(code):
        @function_pass
        def run(function):
            x = y = function.arguments[0]
            names = {"x": x, "y": y, "Op": Op, "Constant": Constant, "function": function}
            eval(code, names | {"build": function.before(function.ops[0])})

        return TWICE.apply(run)

    with pytest.raises(ukernel.InvalidRequest) as raised:
        running(mistake)
    running(re.search(r"build\.\w+\(.*\)$", str(raised.value).splitlines()[0])[0])


@pytest.mark.parametrize("decorator", [rewrite, function_pass, ukernel.verifier_rule])
def test_the_heading_that_a_decorator_asks_for_can_be_pasted(decorator):
    with pytest.raises(ukernel.InvalidRequest) as raised:
        decorator(lambda: None)
    above, heading = re.fullmatch(
        "(@.*) goes above a function like (.*)", str(raised.value)
    ).groups()
    exec(f"{above}\n{heading} pass", names := {"ukernel": ukernel})
    assert "my_pass" in repr(names["my_pass"])
