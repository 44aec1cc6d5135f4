"""What each op on lanes means, what the model leaves open, and what is not valid."""

import subprocess

import pytest

import ukernel
from lane_programs import DECLARATIONS
from tools import tool

each_engine = pytest.mark.parametrize("engine", ["enumerate", "solve"])


def mlir(body, type="i8", arguments="", name="f"):
    constants = "".join(f"%w{n} = arith.constant {n} : i32\n" for n in (1, 2, 4, 32))
    return f"""func.func @{name}({arguments}) -> {type} {{
    %lane = gpu.lane_id
    %id = arith.index_castui %lane : index to i8
    %odd = arith.trunci %id : i8 to i1
    %c0 = arith.constant 0 : index
    %one = arith.constant 1 : i8
    %v = arith.subi %id, %one : i8
    {constants}{body}
    return %r : {type}\n}}\n"""


def in_odd_lanes(op):
    return f"""%r = scf.if %odd -> i8 {{ {op}
    scf.yield %t : i8 }} else {{ scf.yield %id : i8 }}"""


def llvm(body, header="i4 @f()", more=""):
    start = "entry:\n%id = call i4 @lane_id()\n%odd = trunc i4 %id to i1"
    return f"{DECLARATIONS}{more}\ndefine {header} {{\n{start}\n{body}\n}}\n"


def told(text, engine="enumerate", semantics=None, input=()):
    found = ukernel.parse(text).behaviors(engine=engine, semantics=semantics)[input]
    assert found.is_exact
    return sorted(map(str, found))


def reduce(words):
    return f"%r = gpu.subgroup_reduce {words} : (i8) -> i8"


def shuffle(words):
    return f"%r, %valid = gpu.shuffle {words} : i8"


TOTALS = {"add": 2, "mul": 0, "minui": 0, "maxui": 255, "minsi": 255, "maxsi": 2}
RESULTS = {
    "%t = gpu.thread_id x\n%r = arith.index_cast %t : index to i8": "0 | 1 | 2 | 3",
    "%t = gpu.thread_id y\n%r = arith.index_cast %t : index to i8": "0 | 0 | 0 | 0",
    "%t = gpu.block_dim x\n%r = arith.index_cast %t : index to i8": "4 | 4 | 4 | 4",
    **{reduce(f"{kind} %v"): " | ".join([str(total)] * 4) for kind, total in TOTALS.items()},
    reduce("xor %v uniform"): "252 | 252 | 252 | 252",
    reduce("or %id cluster(size = 2)"): "1 | 1 | 3 | 3",
    reduce("and %id cluster(size = 2, stride = 2)"): "0 | 1 | 0 | 1",
    in_odd_lanes("%t = gpu.subgroup_reduce mul %id : (i8) -> i8"): "0 | 3 | 2 | 3",
    shuffle("xor %id, %w1, %w4"): "1 | 0 | 3 | 2",
    shuffle("xor %id, %w2, %w4"): "2 | 3 | 0 | 1",
    shuffle("idx %id, %w2, %w4"): "2 | 2 | 2 | 2",
    shuffle("up %id, %w1, %w4"): "poison | 0 | 1 | 2",
    shuffle("down %id, %w1, %w4"): "1 | 2 | 3 | poison",
    "%s, %b = gpu.shuffle down %id, %w1, %w2 : i8\n%r = arith.extui %b : i1 to i8": "1 | 0 | 0 | 0",
    "%s, %b = gpu.shuffle xor %id, %w2, %w2 : i8\n%r = arith.extui %b : i1 to i8": "1 | 1 | 0 | 0",
    "%s, %b = gpu.shuffle down %id, %w1, %w4 : i8\n%r = arith.extui %b : i1 to i8": "1 | 1 | 1 | 0",
    "%t = rocdl.ballot %odd : i32\n%r = arith.trunci %t : i32 to i8": "10 | 10 | 10 | 10",
}


@each_engine
@pytest.mark.parametrize("body", RESULTS)
def test_what_each_lane_returns(body, engine):
    (behavior,) = told(mlir(body), engine, "lanes=4")
    assert behavior.startswith(f"returns ({RESULTS[body]})")


@each_engine
@pytest.mark.parametrize("mode", ["xor", "up", "down", "idx"])
def test_a_lane_beyond_a_shuffles_width_gets_some_number(mode, engine):
    body = f"""%zero = arith.constant 0 : i32
    %r, %valid = gpu.shuffle {mode} %odd, %zero, %w2 : i1"""
    behaviors = ukernel.parse(mlir(body, "i1")).behaviors(engine=engine, semantics="lanes=3")[()]
    assert behaviors.is_exact and behaviors.count == 2
    assert not any(isinstance(s, ukernel.Poison) for b in behaviors for s in b.ending.values[0])


@each_engine
def test_floats_and_vectors_are_reduced_element_by_element(engine):
    body = """%f = arith.uitofp %id : i8 to f32
    %g = arith.negf %f : f32
    %both = vector.from_elements %f, %g : vector<2xf32>
    %r = gpu.subgroup_reduce add %both : (vector<2xf32>) -> vector<2xf32>"""
    found = told(mlir(body, "vector<2xf32>"), engine, "lanes=3")
    assert found == ["returns (<3.0, -3.0> | <3.0, -3.0> | <3.0, -3.0>)"]


@each_engine
@pytest.mark.parametrize(
    ("body", "lanes", "reason"),
    [
        ("scf.if %odd { gpu.barrier }", 4, "lanes 1 and 3 came to a barrier without lanes 0 and 2"),
        ("scf.if %odd { gpu.barrier }", 8, "lanes 1, 3, 5 and 7 came to a barrier without lanes 0"),
        ("%n = arith.constant 1 : index\nscf.for %i = %c0 to %lane step %n { gpu.barrier }", 2,
         "lane 1 came to a barrier without lane 0"),
        (f"scf.if %odd {{ {reduce('add %id uniform').replace('%r', '%t')} }}", 2,
         "lane 1 came to a uniform reduction without lane 0"),
        ("scf.if %odd { %t:2 = gpu.shuffle xor %id, %w2, %w4 : i8 }", 4, "lane 0 is within"),
        ("%w = arith.extui %v : i8 to i32\n%t:2 = gpu.shuffle up %v, %w1, %w : i8", 4, "disagree"),
        ("%t = gpu.lane_id upper_bound 4", 5, "the subgroup has 5 lanes, but the upper bound is 4"),
        ("%t = arith.divui %one, %v : i8", 4, "division by zero"),
    ],
)  # fmt: skip
def test_ub_in_one_lane_is_the_groups(body, lanes, reason, engine):
    (behavior,) = told(mlir(f"{body}\n%r = arith.addi %id, %id : i8"), engine, f"lanes={lanes}")
    assert behavior.startswith("undefined behavior") and reason in behavior


@each_engine
@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("%r = call i32 @llvm.amdgcn.ballot.i32(i1 true)", 10),
        ("%r = call i32 @llvm.nvvm.activemask()", 10),
        ("%r = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()", 4),
        ("%r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %n)", 1),
        ("%r = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %n, i32 0)", 4),
        ("%r = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %n, i32 0)", 3),
        ("%r = call i32 @shuffle(i32 %n, i2 -1)", 3),
        ("%r = call i32 @shuffle(i32 %n, i2 0)", "poison"),
        ("%r = call i32 @helper(i32 %n)", 4),
    ],
)
def test_calls_in_llvm_ir_see_the_lanes_that_came(body, result, engine):
    more = """declare i32 @shuffle(i32, i2) convergent
    define i32 @helper(i32 %n) convergent {
      %r = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %n, i32 0)
      ret i32 %r\n}"""
    text = f"""%n = call i32 @llvm.amdgcn.workitem.id.x()
    br i1 %odd, label %yes, label %no\nyes:\n{body}\nret i32 %r\nno:\nret i32 0"""
    program = ukernel.parse(llvm(text, "i32 @f()", more))["f"]
    (behavior,) = program.behaviors(engine=engine, semantics="lanes=4")[()]
    assert str(behavior).startswith(f"returns (0 | {result} | 0 | {result})")


@each_engine
def test_undef_and_freeze_are_each_lanes_own(engine):
    frozen = llvm("%r = freeze i1 undef\nret i1 %r", "i1 @f()")
    found = ukernel.parse(frozen).behaviors(engine=engine, semantics="lanes=3")[()]
    assert found.count == 8
    text = llvm("%m = and i4 undef, 1\n%r = call i4 @subgroup_add(i4 %m)\nret i4 %r")
    assert told(text, engine, "lanes=2") == ["returns (any of 0..2 | any of 0..2)"]


@each_engine
def test_an_unknown_convergent_call_shows_who_met(engine):
    body = "br i1 %odd, label %a, label %b\na:\ncall void @sync()\nbr label %b\nb:\nret i4 0"
    (behavior,) = told(llvm(body, more="declare void @sync() convergent"), engine)
    assert behavior.startswith("sync(among lanes 1 and 3) in lanes 1 and 3, then returns")


def verdict(source, target, engine, **options):
    return ukernel.check(ukernel.parse(source), ukernel.parse(target), engine=engine, **options)


PRINT, DIVIDE = "call void @print(i4 %id)", "%q = udiv i4 1, %id"


def in_both_arms(first, second):
    return f"br i1 %odd, label %a, label %b\na:\n{first}\nret i4 0\nb:\n{second}\nret i4 0"


@each_engine
@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (f"{PRINT}\nret i4 0", in_both_arms(PRINT, PRINT), "refines"),
        (f"{PRINT}\nret i4 0", in_both_arms(PRINT, ""), "wrong"),
        (f"{PRINT}\n{DIVIDE}\nret i4 0", f"{PRINT}\n{PRINT}\nret i4 0", "refines"),
        (f"{PRINT}\n{DIVIDE}\nret i4 0", f"{DIVIDE}\n{PRINT}\nret i4 0", "wrong"),
        (in_both_arms(PRINT, DIVIDE), f"{DIVIDE}\nret i4 0", "unknown"),
    ],
)
def test_the_order_among_lanes_does_not_matter(source, target, expected, engine):
    assert verdict(llvm(source), llvm(target), engine).verdict == expected


@each_engine
def test_if_one_side_has_lanes_both_do(engine):
    alone = "define i4 @f() {\nret i4 6\n}"
    summed = llvm("%r = call i4 @subgroup_add(i4 %id)\nret i4 %r")
    assert verdict(alone, summed, engine, semantics="lanes=4").verdict == "refines"
    assert verdict(summed, alone, engine, semantics="lanes=5").verdict == "wrong"
    assert told(alone, engine, "lanes=8") == ["returns 6"]
    with pytest.raises(ukernel.InvalidRequest, match="same number of lanes"):
        verdict(summed, summed, engine, semantics="source:lanes=2")


@each_engine
def test_a_way_that_ends_in_ub_keeps_no_lanes_apart(engine):
    body = """br i1 %odd, label %a, label %join
    a:\nbr i1 %odd, label %join, label %never\nnever:\nunreachable
    join:\ncall void @barrier()\nret i4 %id"""
    assert told(llvm(body), engine) == ["returns (0 | 1 | 2 | 3)"]


def test_a_group_runs_forever_if_all_its_lanes_do():
    body = """br label %loop\nloop:\nbr i1 %odd, label %a, label %b\na:\nbr label %b
    b:\ncall void @barrier()\nbr label %loop"""
    assert told(llvm(body)) == ["runs forever"]


@each_engine
def test_recursion_follows_each_lane(engine):
    more = """define i4 @down(i4 %n) convergent {
    %done = icmp eq i4 %n, 0\nbr i1 %done, label %end, label %more
    more:\n%m = sub i4 %n, 1\n%r = call i4 @down(i4 %m)
    %here = call i4 @subgroup_add(i4 1)\n%s = add i4 %r, %here\nret i4 %s\nend:\nret i4 0\n}"""
    text = llvm("%r = call i4 @down(i4 %id)\nret i4 %r", more=more)
    assert told(text, engine) == ["returns (0 | 3 | 5 | 6)"]


def rotation(between):
    return mlir(
        f"""%mine = memref.alloca() : memref<i8>
        memref.store %id, %mine[] : memref<i8>
        %own = memref.load %mine[] : memref<i8>
        memref.store %own, %m[%lane] : memref<4xi8>\n{between}
        %r = memref.load %m[%c0] : memref<4xi8>""",
        arguments="%m: memref<4xi8>",
    )


@each_engine
def test_lanes_share_memory_across_a_barrier(engine):
    found = told(rotation("gpu.barrier"), engine, input="m=[9,9,9,9]")
    assert found == ["returns (0 | 0 | 0 | 0), leaving m[] = [0, 1, 2, 3]"]


def on_an_input(body):
    return mlir(
        f"%r = arith.addi %id, %one : i8\n%x = arith.index_castui %n : i2 to index\n{body}",
        arguments="%n: i2, %c: i1, %m: memref<4xi8>",
    )


STORE, LOAD = "memref.store %id, %m[%lane] : memref<4xi8>", "memref.load %m[%c0] : memref<4xi8>"


@each_engine
@pytest.mark.parametrize(
    ("body", "races"),
    [
        (
            f"{STORE}\nscf.if %c {{ vector.print %id : i8 }}\n%a = {LOAD}\nvector.print %a : i8",
            True,
        ),
        (f"scf.if %c {{ {STORE} }}\n%a = {LOAD}\nvector.print %a : i8", True),
        (
            f"scf.if %c {{ {STORE} }}\nscf.if %c {{}} else {{ %a = {LOAD}\nvector.print %a : i8 }}",
            False,
        ),
        ("%at = arith.xori %lane, %x : index\nmemref.store %id, %m[%at] : memref<4xi8>", False),
    ],
)
def test_a_race_is_found_just_in_the_executions_that_have_it(body, races, engine):
    report = verdict(on_an_input(body), on_an_input(body), engine, inputs="no-poison m=[9,9,9,9]")
    assert (report.verdict, "race" in report.reason) == ("unknown" if races else "refines", races)


OPEN = {
    "lanes 0 and 1 race for m|two lanes may race": rotation(""),
    "only some lanes stop": mlir('cf.assert %odd, "even"\n%r = arith.addi %id, %id : i8'),
    "wider than the subgroup's 4 lanes": mlir(shuffle("down %id, %w1, %w32")),
    "spans more than": mlir(reduce("add %id cluster(size = 8)")),
    "gpu.block_id is not modeled": mlir("%b = gpu.block_id x\n" + reduce("add %id")),
    "around a loop|may run more than": llvm(
        "br label %loop\nloop:\nbr i1 %odd, label %loop, label %end\nend:\nret i4 0"
    ),
    "more than one way in": llvm(
        "br i1 %odd, label %a, label %b\na:\nbr label %b\nb:\nbr i1 %odd, label %c, label %a\n"
        "c:\nret i4 0"
    ),
    "do not meet again before its next trip": llvm("""br label %loop
        loop:\n%i = phi i4 [0, %entry], [%next, %rest]\n%next = add i4 %i, 1
        %last = icmp eq i4 %i, 2\nbr i1 %odd, label %test, label %rest
        test:\nbr i1 %last, label %end, label %rest
        rest:\n%s = call i4 @subgroup_add(i4 1)\nbr i1 %last, label %end, label %loop
        end:\nret i4 0"""),
    "convergence token": llvm(
        """%token = call token @llvm.experimental.convergence.anchor()
        call void @barrier() [ "convergencectrl"(token %token) ]\nret i4 0""",
        "i4 @f() convergent",
    ),
    "under nosync": llvm("call void @barrier()\nret i4 0", "i4 @f() nosync"),
    "only declared, is convergent": llvm(
        "%r = call i4 @scan(i4 %id)\nret i4 %r", more="declare i4 @scan(i4) convergent"
    ),
}


@each_engine
@pytest.mark.parametrize("reason", OPEN)
def test_what_the_model_leaves_open_is_unknown(reason, engine):
    report = verdict(OPEN[reason], OPEN[reason], engine, semantics="lanes=4")
    assert report.verdict == "unknown"
    assert any(words in report.reason for words in reason.split("|"))


INVALID = {
    "power of two": mlir(reduce("add %id cluster(size = 3)")),
    "does not work on i8": mlir(reduce("minnumf %id")),
    "takes no index": mlir("%r = gpu.subgroup_reduce add %lane : (index) -> index", "index"),
    "needs one type": mlir("%r = gpu.subgroup_reduce add %w1 : (i32) -> i8"),
    "x, y or z": mlir("%r = gpu.thread_id w", "index"),
    "Did you mean gpu.barrier": mlir("gpu.barier"),
    "only a gpu.func": "func.func @f() { gpu.return }",
    "must stand in a gpu.module": "gpu.func @f() { gpu.return }",
    "kernel cannot return": "gpu.module @k {\n"
    "gpu.func @f(%x: i8) -> i8 kernel { gpu.return %x : i8 } }",
    "in another module": "func.func private @g()\n"
    "gpu.module @k { gpu.func @f() { func.call @g() : () -> ()\ngpu.return } }",
}


@pytest.mark.parametrize("complaint", INVALID)
def test_what_mlir_rejects_is_invalid(complaint):
    with pytest.raises(ukernel.InvalidProgram, match=complaint):
        ukernel.parse(INVALID[complaint])
    done = subprocess.run(
        [tool("mlir-opt")], input=INVALID[complaint].encode(), capture_output=True
    )
    assert done.returncode


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        *((f"lanes={n}", "lanes can be from 2 to 256") for n in ("1", "257", "many", "-2")),
        ("subgroup=0", "subgroup can be from 2 to 256"),
        ("block=8x0", "a block is written as"),
        ("block=1x2x3x4", "a block is written as"),
        ("block=32x32", "up to 256 lanes; not 1024"),
        ("block=8x8 lanes=32", "write subgroup=32"),
    ],
)
def test_a_group_that_cannot_be_is_refused(setting, complaint):
    with pytest.raises(ukernel.InvalidRequest, match=complaint):
        ukernel.Semantics.parse(setting)
