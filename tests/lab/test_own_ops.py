"""An op of the user's own: what it means, who knows of it, and what a mistake in it is told."""

from typing import Literal

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import ukernel
from tools import tool
from ukernel import InvalidProgram, InvalidRequest, Op, define_op
from ukernel.course import exercise
from ukernel.course.python_code import run
from ukernel.ir.registry import OwnOps
from ukernel.kernel import magics
from ukernel.kernel.command import find_command
from ukernel.kernel.completion import complete
from ukernel.kernel.session import Session
from ukernel.views import advice


@pytest.fixture(autouse=True)
def _no_ops_outlive_a_test():
    with OwnOps().in_force():
        yield


def function(arguments, result, body, name="f"):
    return f"func.func @{name}({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}\n"


def pair(arguments, result, source, target):
    sides = function(arguments, result, source, "src"), function(arguments, result, target, "tgt")
    return ukernel.parse("".join(sides))


def assert_same(arguments, result, one, other, **options):
    for source, target in ((one, other), (other, one)):
        report = ukernel.check(pair(arguments, result, source, target), **options)
        assert report.verdict == "refines", report.reason


def divide(outcome, traits=""):
    @define_op("toy.div", traits=traits)
    def div(m, a, b):
        """The quotient."""
        getattr(m, f"{outcome}_if")(b == 0, "division by zero")
        return a // b


QUOTIENT = function("%a: i2, %b: i2", "i2", "%r = toy.div %a, %b : i2")


def shown(program, inputs):
    return " ".join(repr(program.behaviors(inputs)).split())


@pytest.mark.parametrize(
    ("outcome", "on_zero", "on_poison"),
    [
        ("ub", "undefined behavior (line 2: division by zero)", "undefined behavior"),
        ("poison", "returns poison (line 2: division by zero)", "returns poison"),
        ("unspecified", "returns one of 0..3", "returns poison"),
        ("abort", 'aborts with "division by zero"', "aborts with"),
    ],
)
def test_each_outcome_is_one_call(outcome, on_zero, on_poison):
    divide(outcome)
    program = ukernel.parse(QUOTIENT)
    assert on_zero in shown(program, "a=3 b=0")
    assert on_poison in shown(program, "a=3 b=poison")
    assert "returns 1" in shown(program, "a=3 b=2")


def signed(number):
    return (number ^ 4) - 4


def toward_zero(a, b):
    return int(signed(a) / signed(b)) if b else 0


# A meaning, and what it gives for two unsigned Python ints of three bits.
OPERATORS = [
    (lambda a, b: 3 - a * b + 9, lambda a, b: 12 - a * b),
    (lambda a, b: a // b, lambda a, b: a // b if b else 0),
    (lambda a, b: a % b, lambda a, b: a % b if b else a),
    (lambda a, b: a.signed // b, toward_zero),
    (lambda a, b: a.signed % b, lambda a, b: signed(a) - toward_zero(a, b) * signed(b)),
    (lambda a, b: (a << b) ^ (a >> b), lambda a, b: (a << b) ^ (a >> b)),
    (lambda a, b: a.signed >> b, lambda a, b: signed(a) >> b),
    (lambda a, b: (1 << a) + (b >> 9) + 20 // (b | 1), lambda a, b: (1 << a) + 20 // (b | 1)),
    (lambda a, b: abs(a) + b**3, lambda a, b: abs(signed(a)) + b**3),
    (lambda a, b: ((a < 9) & (b != 9) & (a >= b)).resize(3), lambda a, b: a >= b),
    (lambda a, b: (a.signed < -1).signed.resize(3), lambda a, b: -(signed(a) < -1)),
    (lambda a, b: ((a.resize(4) + b.resize(4)) >> 1).resize(3), lambda a, b: (a + b) >> 1),
    (lambda a, b: 5, lambda a, b: 5),
]


@pytest.mark.parametrize(("meaning", "expected"), OPERATORS)
def test_an_operator_gives_what_python_does_in_both_engines_and_the_folder(meaning, expected):
    define_op("toy.op", "(i3, i3) -> i3", traits="pure")(lambda m, a, b: meaning(a, b))
    table = [expected(a, b) % 8 for a in range(8) for b in range(8)]
    lookup = f"""%table = arith.constant dense<{table}> : vector<64xi3>
        %eight = arith.constant 8 : index
        %x = arith.index_castui %a : i3 to index
        %y = arith.index_castui %b : i3 to index
        %row = arith.muli %x, %eight : index
        %at = arith.addi %row, %y : index
        %r = vector.extract %table[%at] : i3 from vector<64xi3>"""
    both = pair("%a: i3, %b: i3", "i3", lookup, "%r = toy.op %a, %b : i3")
    for engine in ("enumerate", "solve"):
        assert ukernel.check(both, inputs="no-poison", engine=engine).verdict == "refines"
    constants = "%a = arith.constant 6 : i3\n%b = arith.constant 0 : i3\n%r = toy.op %a, %b : i3"
    before = ukernel.parse(function("", "i3", constants))
    after = before.apply("fold")
    assert "toy.op" not in after.text and ukernel.check(before, after).verdict == "refines"


@pytest.mark.parametrize("type", ["i4", "vector<2xi2>", "tensor<2xi2>"])
def test_an_op_on_integers_can_equal_a_built_in_one_on_poison_too(type):
    @define_op("toy.div", signed=True)
    def div(m, a, b):
        m.ub_if((b == 0) | ((a == a.signed_min) & (b == -1)), "it does not fit")
        return a // b

    ours, theirs = (f"%r = {op} %a, %b : {type}" for op in ("toy.div", "arith.divsi"))
    assert_same(f"%a: {type}, %b: {type}", type, ours, theirs)


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_poison_is_ub_if_any_number_would_be(engine):
    @define_op("toy.picky")
    def picky(m, a):
        m.ub_if(a == 5)
        return a

    use = "%r = toy.picky %x : i4"
    poison, five = f"%x = ub.poison : i4\n{use}", f"%x = arith.constant 5 : i4\n{use}"
    assert_same("", "i4", poison, five, engine=engine)


def test_the_first_condition_that_holds_wins():
    @define_op("toy.div")
    def div(m, a, b):
        m.abort_if(b == 0, "first")
        m.ub_if(a == 3)
        return a // b

    assert "first" in shown(ukernel.parse(QUOTIENT), "a=3 b=0")
    assert "undefined behavior" in shown(ukernel.parse(QUOTIENT), "a=3 b=1")


def test_an_op_that_is_not_strict_can_stop_poison():
    define_op("toy.pick", "(i1, T, T) -> T", strict=False)(lambda m, c, a, b: m.choose(c, a, b))
    ours, theirs = (f"%r = {op} %c, %a, %b : i8" for op in ("toy.pick", "arith.select"))
    assert_same("%c: i1, %a: i8, %b: i8", "i8", ours, theirs)


def test_floats():
    define_op("toy.lerp", "(F, F) -> F")(lambda m, a, b: m.choose(a < b, 2 * a, -b))
    expansion = """%two = arith.constant 2.0 : f32
        %less = arith.cmpf olt, %a, %b : f32
        %twice = arith.mulf %two, %a : f32
        %minus = arith.negf %b : f32
        %r = arith.select %less, %twice, %minus : f32"""
    assert_same("%a: f32, %b: f32", "f32", "%r = toy.lerp %a, %b : f32", expansion)


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_vectors(engine):
    @define_op("toy.dot", "(vector<NxT>, vector<NxT>) -> T")
    def dot(m, a, b):
        return sum(x * y for x, y in zip(a, b, strict=True))

    type = "vector<2xi2>"
    expansion = f"%p = arith.muli %a, %b : {type}\n%r = vector.reduction <add>, %p : {type} into i2"
    ours = f"%r = toy.dot %a, %b : {type}"
    assert_same(f"%a: {type}, %b: {type}", "i2", ours, expansion, engine=engine)


@pytest.mark.parametrize("shape", ["2x3", "?x?"])
def test_tensors_of_static_and_dynamic_shape(shape):
    @define_op("toy.transpose", "(tensor<NxMxT>) -> tensor<MxNxT>")
    def transpose(m, t):
        return m.generate(t.shape[::-1], lambda i, j: t[j, i])

    @define_op("toy.trace", "(tensor<NxMxT>) -> T")
    def trace(m, t):
        return m.loop(t.shape[1], lambda i, total: total * 10 + t[i, i], 0)

    type, turned = f"tensor<{shape}xi8>", f"tensor<{shape[::-1]}xi8>"
    body = f"%u = toy.transpose %t : {type}\n%r = toy.trace %u : {turned}"
    assert "returns 15" in shown(ukernel.parse(function(f"%t: {type}", "i8", body)), ROWS)
    program = ukernel.parse(function(f"%t: {type}", turned, f"%r = toy.transpose %t : {type}"))
    assert "returns [[1, 4], [2, 5], [3, 6]]" in shown(program, ROWS)


ROWS = "t=[[1,2,3],[4,5,6]]"


@pytest.mark.parametrize(("outcome", "words"), [("poison", "[poison, poison]"), ("abort", "abort")])
def test_a_condition_guards_the_reads_after_it(outcome, words):
    @define_op("toy.splat", "(tensor<NxT>, index) -> tensor<NxT>")
    def splat(m, t, i):
        getattr(m, f"{outcome}_if")(i >= t.shape[0])
        return m.generate(t.shape, lambda _: t[i])

    type = "tensor<?xi4>"
    body = f"%r = toy.splat %t, %i : {type}"
    program = ukernel.parse(function(f"%t: {type}, %i: index", type, body))
    assert "returns [7, 7]" in shown(program, "t=[5,7] i=1")
    for index in ("2", "poison"):
        assert words in shown(program, f"t=[5,7] i={index}")
        assert "undefined behavior" not in shown(program, f"t=[5,7] i={index}")


def test_sizes_with_one_name_must_agree():
    define_op("toy.left", "(tensor<NxT>, tensor<NxT>) -> tensor<NxT>")(lambda m, a, b: a)
    type = "tensor<?xi4>"
    body = f"%r = toy.left %a, %b : {type}"
    program = ukernel.parse(function(f"%a: {type}, %b: {type}", type, body))
    assert "differ in shape" in shown(program, "a=[1] b=[1,2]")
    assert "returns [1]" in shown(program, "a=[1] b=[2]")


def exchange(traits):
    @define_op(
        "toy.exchange",
        "(T, memref<*xT>, index...) -> T",
        format="(`add` $add^)? $new `,` $buffer `[` $at `]` attr-dict `:` type($buffer)",
        traits=traits,
    )
    def exchange(m, new, buffer, *at, add=False):
        old = buffer[at]
        buffer[at] = old + new if add else new
        return old


def test_memory_is_proved_for_every_caller():
    exchange("reads:memory+writes:memory")
    expansion = """%r = memref.load %m[%i] : memref<?xi8>
        %sum = arith.addi %r, %x : i8
        memref.store %sum, %m[%i] : memref<?xi8>"""
    arguments, ours = "%x: i8, %m: memref<?xi8>, %i: index", "%r = toy.exchange add %x, %m[%i]"
    assert_same(arguments, "i8", f"{ours} : memref<?xi8>", expansion)
    plain = f"{ours.replace(' add', '')} : memref<?xi8>"
    assert ukernel.check(pair(arguments, "i8", plain, expansion)).verdict == "wrong"


def test_a_store_in_a_branch():
    @define_op("toy.put", "(T, memref<NxT>, index) -> ()")
    def put(m, x, buffer, i):
        def store():
            buffer[i] = x

        m.when(i < buffer.shape[0], store)

    body = "toy.put %r, %m, %i : memref<2xi4>"
    program = ukernel.parse(function("%r: i4, %m: memref<2xi4>, %i: index", "i4", body))
    assert "[1, 7]" in shown(program, "r=7 m=[1,2] i=1")
    assert "undefined behavior" not in shown(program, "r=7 m=[1,2] i=2")


@pytest.mark.parametrize(
    ("traits", "fault"),
    [
        ("", None),
        ("reads:memory writes:memory", None),
        ("reads:memory", "not declared writes:memory, but it writes %buffer"),
        ("writes:memory", "not declared reads:memory, but it reads %buffer"),
        ("reads:cache+writes:memory", "not declared reads:memory, but it reads %buffer"),
    ],
)
def test_the_audit_finds_an_access_that_is_not_declared(traits, fault):
    exchange(traits)
    assert ukernel.audit("toy.exchange").faults.get("toy.exchange") == (fault and (fault,))


@pytest.mark.parametrize(
    ("outcome", "traits", "is_true"),
    [
        ("ub", "no-effects", True),
        ("ub", "Pure", False),
        ("ub", "no-effects+speculatable:nonzero-divisor", True),
        ("ub", "no-effects+speculatable:constant-divisor", False),
        ("poison", "pure", True),
        ("poison", "pure, commutative", False),
        ("unspecified", "pure", True),
        ("abort", "no-effects", False),
    ],
)
def test_the_audit_needs_no_specimen(outcome, traits, is_true):
    divide(outcome, traits)
    audit = ukernel.audit("toy.div")
    assert (not audit.faults) == is_true and "not tested" not in repr(audit)


def test_passes_go_by_the_traits():
    body = "%unused = toy.div %b, %a : i2\n%q = toy.div %a, %b : i2\n%p = toy.div %a, %b : i2"
    program = function("%a: i2, %b: i2", "i2", f"{body}\n%r = arith.addi %p, %q : i2")
    for traits, left in (("", 3), ("no-effects", 1)):
        divide("ub", traits)
        assert ukernel.parse(program).apply("cse", "dce").text.count("toy.div") == left


def test_the_hunter_catches_a_false_trait_and_keeps_its_finding_after_a_redefinition():
    divide("ub", "pure")
    hunt = ukernel.hunt("licm")
    divide("poison", "pure")
    assert "toy.div" in hunt.program.text and hunt.report.verdict == "wrong"
    assert hunt.culprit == "licm"


def test_an_unspecified_result_is_not_taken_for_the_same_in_all_lanes():
    divide("unspecified", "pure")
    assert "%r" in repr(ukernel.parse(QUOTIENT).uniformity().divergent)


def rounding():
    @define_op("toy.round", "(T) -> U", format="$mode $x attr-dict `:` type($x) `to` type($result)")
    def round_(m, x, *, mode: Literal["up", "down"], by: int = 1, tag: str = "", exact=False):
        m.poison_if(exact & (x % 2 == 1))
        return ((x + (mode == "up")) >> abs(by)).resize(m.result_width)


ROUNDING = '%r = toy.round up %x {by = -2 : i64, tag = "a\\22b", exact} : i8 to i4'


def test_attributes_are_read_printed_and_given_to_the_meaning():
    rounding()
    program = ukernel.parse(function("%x: i8", "i4", ROUNDING))
    assert ROUNDING in program.apply("dce").text
    assert "returns 3" in shown(program, "x=12") and "poison" in shown(program, "x=11")


def test_a_real_tool_gets_the_generic_form_and_gives_it_back():
    rounding()
    before = ukernel.parse(function("%x: i8", "i4", f"%dead = arith.addi %x, %x : i8\n{ROUNDING}"))
    after = before.apply_tool(f"{tool('mlir-opt')} --canonicalize")
    assert '"toy.round"(' in after.text and "addi" not in after.text
    assert ukernel.check(before, after).verdict == ukernel.check(after, before).verdict == "refines"


def test_a_pass_can_match_and_build_the_op():
    rounding()
    define_op("toy.less", "(T, T) -> i1")(lambda m, a, b: a < b)

    @ukernel.rewrite
    def raise_to_toy(op, build):
        match op:
            case Op("icmp", (a, _)):
                return build.op("toy.less", a, 3)
            case Op("trunc", (a,)):
                return build.op("toy.round", a, mode="down", by=0)

    body = """%c = arith.constant 3 : i4
        %low = arith.trunci %x : i8 to i4
        %r = arith.cmpi ult, %low, %c : i4"""
    before = ukernel.parse(function("%x: i8", "i1", body))
    after = before.apply(raise_to_toy)
    assert "toy.less" in after.text and "toy.round down %x {by = 0 : i64} : i8 to i4" in after.text
    assert ukernel.check(before, after).verdict == "refines"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('%r = "toy.div"(%a, %w) : (i2, i8) -> i2', "i8 is no T, with T = i2"),
        ('%r = "toy.div"(%a) : (i2) -> i2', "must have 2 operands"),
        ('%r = "toy.div"(%x, %x) : (f32, f32) -> i2', "T an integer type"),
        ("%r = toy.dvi %a, %a : i2", "Did you mean toy.div"),
        ('%r = "toy.dvi"(%a, %a) : (i2, i2) -> i2', "Did you mean toy.div"),
        ("%r = toy.wide %a : i2", "toy.wide: it needs 4 bits."),
    ],
)
def test_an_invalid_use_is_refused_at_its_line(line, message):
    divide("ub")
    narrow = lambda op: "it needs 4 bits" if op.result.type.width < 4 else None  # noqa: E731
    define_op("toy.wide", rule=narrow)(lambda m, a: a)
    with pytest.raises(InvalidProgram, match=message) as raised:
        ukernel.parse(function("%a: i2, %w: i8, %x: f32", "i2", line))
    assert raised.value.line == 2


# The arguments of define_op, the function's body, and the line and words of the message.
@pytest.mark.parametrize(
    ("arguments", "body", "line", "words"),
    [
        ("", "return a if a == b else b", 3, "Use m.choose"),
        ("", "return min(a, b)", 3, "Use m.choose"),
        ("", "return a in {1, 2}", 3, "unhashable"),
        ("", "return [1, 2][a]", 3, "Python needs one number"),
        ("", "return a / b", 3, "with //"),
        ("", "return m.choose(a < 0, a, b)", 3, "never negative"),
        ("", "return a == b", 3, "is wanted, but this gives an i1"),
        ("", "return a + (a == b)", 3, "mixes an i4 with an i1"),
        ("", "return a, b", 3, "one value, but it returns a tuple of 2"),
        ("", "a + b", 3, "one value, but it returns nothing"),
        ("", "return 'a'", 3, "an integer is needed"),
        ("", "m.ub_if(b)", 3, "a condition is a comparison"),
        ("", "m.ubif(b == 0)", 3, "Did you mean ub_if"),
        ("", "return a.sdiv(b)", 3, "an integer has no sdiv. It has resize, signed"),
        ("", "return c", 3, "NameError"),
        (", '(T, T) -> (T, i1)'", "return a", 3, "a tuple of 2 values"),
        (", '(T) -> T'", "return a", 1, "do not fit the parameters (m, a, b)"),
        (", '(T, int) -> T'", "return a", 1, '"int" is no type'),
        (", 'T, T'", "return a", 1, "lack an arrow"),
        (",\n traits='puer'", "return a", 2, "Did you mean pure"),
        (", '(T, i1) -> T', traits='commutative'", "return a", 1, "two operands of one type"),
        (",\n format='$a, $b'", "return a", 2, "stands in backquotes"),
        (", format='$a `:` type($a)'", "return a", 1, "has no place for $b"),
        (", format='$a `,` $b'", "return a", 1, "must write type($a)"),
        (", format='$x `,` $b'", "return a", 1, "Its names are $a, $b, $result"),
        (", rule=lambda op: False", "return a", 1, "a message or None"),
        (", examples='toy.op %a : i8'", "return a", 1, "is not valid"),
        (", '(vector<2xT>, T) -> T'", "return a[2]", 3, "no element at the index 2"),
        (", '(vector<2xT>, T) -> T'", "return a == b", 3, "work on the elements"),
        (", '(vector<2xT>, T) -> T'", "a[0] = b", 3, "cannot be changed"),
        (", '(vector<2xT>, T) -> vector<2xT>'", "return [b]", 3, "a list of 2 elements"),
        (", '(tensor<?xT>, T) -> T'", "return sum(a)", 3, "cannot know the length"),
        (", '(tensor<?xT>, T) -> T'", "return m.loop(3, lambda: b, b)", 3, "lambda i, j"),
        (
            ", '(tensor<?xT>, T) -> T'",
            "x = []; m.loop(a.shape[0], lambda i: x.append(a[i])); return x[0]",
            3,
            "must return what it computes",
        ),
    ],
)
def test_a_mistake_is_reported_at_the_learners_line(arguments, body, line, words):
    code = f"@ukernel.define_op('toy.op'{arguments})\ndef op(m, a, b):\n    {body}"
    with pytest.raises(InvalidRequest) as raised:
        run(code)
    heading, quoted = str(raised.value).split("\n")
    assert f"line {line}: " in heading and words in heading
    assert quoted.strip() == code.split("\n")[line - 1].strip()
    with pytest.raises(InvalidRequest, match="no op called"):
        ukernel.audit("toy.op")


@pytest.mark.parametrize("name", ["arith.addi", "arith.mine", "llvm.smax", "add", "toy.", None])
def test_a_built_in_op_cannot_be_replaced(name):
    with pytest.raises(InvalidRequest, match=r"is built in|a name"):
        define_op(name)


def test_a_program_follows_a_redefinition():
    divide("ub", "no-effects")
    source = ukernel.parse(QUOTIENT)
    target, report = source.apply("dce"), ukernel.check(source, source)
    lowered = ukernel.parse(QUOTIENT.replace("toy.div", "arith.divui"))
    assert ukernel.check(source, lowered).verdict == "refines"
    divide("poison")
    assert "returns poison" in shown(source, "a=1 b=0")
    assert ukernel.check(source, lowered).verdict == "wrong"
    assert ukernel.check(ukernel.parse(QUOTIENT), target).verdict == "refines"
    assert "has been redefined" in repr(target.behaviors())
    assert "undefined behavior" in repr(report)


def test_a_later_change_to_a_variable_does_not_change_the_op():
    names = run(
        "step = 1\ndef more(a): return a + step\n"
        "ukernel.define_op('toy.next')(lambda m, a: more(a))"
    )
    names["step"] = 2
    program = ukernel.parse(function("%a: i5", "i5", "%r = toy.next %a : i5"))
    assert "returns 4" in shown(program, "a=3")


def test_a_program_read_before_its_op_was_defined_learns_of_it():
    program = ukernel.parse(function("%a: i2, %b: i2", "i2", GENERIC))
    divide("ub")
    assert "returns 1" in shown(program, "a=3 b=2")


GENERIC = '%r = "toy.div"(%a, %b) : (i2, i2) -> i2'


def test_local_ops_end_with_their_block_and_two_meanings_are_never_compared():
    programs = []
    for outcome in ("ub", "poison"):
        with ukernel.local_ops():
            divide(outcome)
            programs.append(ukernel.parse(QUOTIENT))
    assert "undefined behavior" in shown(programs[0].apply("dce"), "a=1 b=0")
    with pytest.raises(InvalidRequest, match="no op called"):
        ukernel.audit("toy.div")
    with pytest.raises(InvalidRequest, match="different definitions of toy"):
        ukernel.check(*programs)


def test_an_exercise_and_the_notebook_do_not_share_ops():
    define_op("toy.ceil_div", traits="pure")(lambda m, a, b: m.choose(a == 0, 0, (a - 1) // b + 1))
    assert "must define an op" in exercise("define-ceiling-division").check("x = 1").reason
    task = exercise("define-nearest-element")
    assert task.check(task.answer).grade == "right"
    with pytest.raises(InvalidRequest, match="no op called"):
        ukernel.audit("toy.nearest")


def test_two_shells_in_one_process_do_not_share_ops(tmp_path):
    config = Config({"HistoryManager": {"enabled": False}})
    one, other = (InteractiveShell(config=config, ipython_dir=str(tmp_path)) for _ in range(2))
    with advice.addressing(advice.NOTEBOOK):
        magics.load(one), magics.load(other)
    assert one.run_cell("import ukernel; ukernel.define_op('toy.id')(lambda m, a: a)").success
    assert not other.run_cell("%audit toy.id").success
    assert one.run_cell("%audit toy.id").success


def test_the_commands_know_the_op_and_follow_a_redefinition():
    def command(name, words):
        return "\n".join(map(repr, find_command(name).run(session, words)))

    divide("ub", "no-effects")
    session = Session({})
    session.read(QUOTIENT)
    assert '@define_op("toy.div"' in command("%source", "toy.div")
    assert "The quotient." in (help := command("%help", "toy.div"))
    assert "toy.div %a, %b : i4" in help
    typed = "func.func @f() {\n %r = toy.d"
    assert "toy.div" in complete(session, typed, len(typed), True).matches
    assert "division by zero" in command("%trace", "a=1 b=0")
    command("%inputs", "a=1 b=0"), command("%traits", "toy.div=speculatable")
    assert "False declarations" in command("%audit", "")
    divide("poison", "no-effects")
    assert "No false declaration" in command("%audit", "")
    assert "returns poison" in (listed := command("%behaviors", "")) and "a number" not in listed


def test_a_table_compares_meanings_and_leaves_the_op_as_it_was():
    def lenient(m, a, b):
        return a // b

    def harsh(m, a, b):
        m.ub_if(b == 0)
        return a // b

    divide("abort")
    lowering = pair("%a: i2, %b: i2", "i2", GENERIC, "%r = arith.divui %a, %b : i2")
    table = ukernel.design_table("toy.div", [lenient, harsh], {"lower": lowering})
    assert [table["lower", name].verdict for name in ("lenient", "harsh")] == ["wrong", "refines"]
    assert "abort" in ukernel.check(lowering).reason
    # A report finds this out late, by further checks, which must use the meaning of its column.
    hoisted = "%q = toy.div %a, %b : i2\n%r = scf.if %c -> i2 {\nscf.yield %q : i2\n} else {"
    guarded = "%r = scf.if %c -> i2 {\n%q = toy.div %a, %b : i2\nscf.yield %q : i2\n} else {"
    sides = (f"{side}\nscf.yield %a : i2\n}}" for side in (guarded, hoisted))
    hoisting = {"hoist": pair("%a: i2, %b: i2, %c: i1", "i2", *sides)}
    (report,) = ukernel.design_table("toy.div", [lenient], hoisting, inputs="no-poison").values()
    assert report.verdict == "refines" and not report.rests_on
