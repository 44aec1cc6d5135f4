"""A verdict about lanes names its group, and holds up on the groups that real GPUs have."""

import re

import pytest

import ukernel
from ukernel.course import exercise

INDEX_OPS = {"gpu.lane_id", "gpu.thread_id", "gpu.block_dim"}


def mlir(body, attributes=""):
    """`%r` is an i32. A line `%a = gpu.thread_id x` and its kin give one too."""
    lines = [f"%c{n} = arith.constant {n} : i32" for n in (0, 1, 2, 4, 7, 8, 16, 32, 64)]
    for line in body.split("; "):
        name, _, op = line.partition(" = ")
        if op.split(" ")[0] in INDEX_OPS or op.endswith(": index"):
            line = f"{name}.index = {op}\n{name} = arith.index_cast {name}.index : index to i32"
        lines.append(line)
    code = "\n".join(lines)
    return ukernel.parse(f"func.func @f() -> i32 {attributes} {{\n{code}\nreturn %r : i32\n}}")


def llvm(body, attributes="", before="", arguments=""):
    body = body.replace("; ", "\n").replace("@sreg", "@llvm.nvvm.read.ptx.sreg")
    return ukernel.parse(f"{before}\ndefine i32 @f({arguments}) {attributes} {{\n{body}\n}}")


def number(n):
    return f"%r = arith.constant {n} : i32"


def below(place, bound):
    return f"%p = {place}; %b = arith.constant {bound} : i32; %r = arith.divui %p, %b : i32"


def block(x, y=1, z=1):
    return f"attributes {{gpu.known_block_size = array<i32: {x}, {y}, {z}>}}"


def total(words=""):
    return f"%r = gpu.subgroup_reduce add %c1 {words} : (i32) -> i32"


LANE, THREAD, SIZE = "%r = gpu.lane_id", "%r = gpu.thread_id x", "%r = gpu.subgroup_size : index"
BARRIERS = """%s = gpu.subgroup_id : index; %first = arith.cmpi eq, %s, %c0 : i32; {}
    %r = arith.constant 0 : i32"""
BALLOT = "%r = call i32 @llvm.amdgcn.ballot.i32(i1 true); ret i32 %r"
WAVE = "%r = call i32 @llvm.amdgcn.wavefrontsize(); ret i32 %r"
LOW = "%lo = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)"
BOTH_HALVES = f"{LOW}; %r = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %lo); ret i32 %r"
ITEM = "%t = call i32 @llvm.amdgcn.workitem.id.x()"
TID = "%t = call i32 @sreg.tid.x(); ret i32 %t"
LANEID = "%l = call i32 @sreg.laneid(); ret i32 %l"
FLOATS = "%f = arith.sitofp %c1 : i32 to f32; {}; %r = arith.fptosi %s : f32 to i32"
FLOAT_SUM = "%s = gpu.subgroup_reduce add %f cluster(size = 4) : (f32) -> f32"

# For each pair: the verdict, and the group that its first sentence names.
PAIRS = {
    "a cluster of four": (mlir, total(), total("cluster(size = 4)"), "wrong group of 8"),
    "nor is one of 32": (mlir, total(), total("cluster(size = 32)"), "wrong group of 64"),
    "a count of lanes": (mlir, total(), SIZE, "refines group of 4"),
    "lanes above 32": (mlir, below("gpu.lane_id", 32), number(0), "wrong group of 64"),
    "a thread is not a lane": (mlir, THREAD, LANE, "wrong block of 16"),
    "a block is not a subgroup": (mlir, "%r = gpu.block_dim x", SIZE, "wrong block of 16"),
    "threads above 64": (mlir, below("gpu.thread_id x", 64), number(0), "wrong block of 128"),
    "rows": (mlir, "%r = gpu.thread_id y", number(0), "wrong block of 4×3×2"),
    "layers": (mlir, "%r = gpu.block_dim z", number(1), "wrong block of 4×3×2"),
    "many rows": (mlir, below("gpu.thread_id y", 8), number(0), "wrong block of 1×64"),
    "a second subgroup": (mlir, "%r = gpu.subgroup_id : index", number(0), "wrong block of 16"),
    "a bound of the source's": (
        mlir, below("gpu.lane_id upper_bound 32", 32), number(0), "refines group of 4"),
    "a bound of 16": (mlir, below("gpu.lane_id upper_bound 16", 8), number(0), "wrong group of 16"),
    "a bound on threads": (
        mlir, below("gpu.thread_id x upper_bound 16", 16), number(0), "refines group of 4"),
    "a bound of the target's": (mlir, LANE, f"{LANE} upper_bound 32", "wrong group of 64"),
    "a barrier for each subgroup": (
        mlir, BARRIERS.format("gpu.barrier"),
        BARRIERS.format("scf.if %first { gpu.barrier } else { gpu.barrier }"), "wrong block of 16"),
    "wrong on four lanes alone": (
        mlir, "%s = gpu.subgroup_size : index; %r = arith.andi %s, %c7 : i32", number(0),
        "unknown group of 4"),
    "a shuffle of 32": (
        mlir, "%l = gpu.lane_id upper_bound 32; %r, %ok = gpu.shuffle xor %l, %c1, %c32 : i32",
        "%l = gpu.lane_id; %r = arith.xori %l, %c1 : i32", "refines group of 32"),
    "beyond the width is not poison": (
        mlir, "%v, %ok = gpu.shuffle idx %c0, %c0, %c2 : i32; %r = arith.andi %v, %c0 : i32",
        "%v, %ok = gpu.shuffle idx %c0, %c0, %c2 : i32; %r = arith.select %ok, %c0, %c7 : i32",
        "wrong group of 4"),
    "nor is it undef": (
        mlir, number(0),
        "%v, %ok = gpu.shuffle idx %c0, %c0, %c2 : i32; %r = arith.subi %v, %v : i32",
        "refines group of 4"),
    "floats in no stated order": (
        mlir, FLOATS.format(FLOAT_SUM),
        FLOATS.format("%d = arith.addf %f, %f : f32; %s = arith.addf %d, %d : f32"),
        "unknown group of 4"),
    "a ballot is not 15": (llvm, BALLOT, "ret i32 15", "wrong group of 32"),
    "a ballot of 32 bits has no wave of 64": (
        llvm, f"{BALLOT.partition('; ')[0]}; %n = call i32 @llvm.ctpop.i32(i32 %r); ret i32 %n",
        WAVE, "refines group of 32"),
    "a warp": (
        llvm, "%r = call i32 @sreg.warpsize(); ret i32 %r", "ret i32 32", "refines group of 32"),
    "a warp's lanes": (
        llvm, f"{TID.partition('; ')[0]}; %r = and i32 %t, 31; ret i32 %r", LANEID,
        "wrong block of 16×3×2"),
    "a wave": (llvm, WAVE, "ret i32 32", "wrong group of 64"),
    "half of mbcnt": (llvm, BOTH_HALVES, f"{LOW}; ret i32 %lo", "wrong group of 64"),
    "a range on a thread id": (
        llvm, "%t = call noundef range(i32 0, 16) i32 @sreg.tid.x(); ret i32 %t", LANEID,
        "wrong block of 16×3×2"),
}  # fmt: skip


def summary(report):
    return f"{report.verdict} {re.match(r'On a (.*?) lanes', report.reason)[1]}"


@pytest.mark.parametrize("name", PAIRS)
def test_the_verdict_and_its_group(name):
    language, source, target, wanted = PAIRS[name]
    assert summary(ukernel.check(language(source), language(target))) == wanted


AS_A_LANE = f"{ITEM}; ret i32 %t", BOTH_HALVES


@pytest.mark.parametrize(
    ("source", "target", "wanted"),
    [
        (("%r = gpu.block_dim y", block(8, 2)), (number(2), block(8, 2)), "refines block of 8×2"),
        ((THREAD, block(8)), (LANE, block(8)), "refines group of 8"),
        ((THREAD, block(16)), (LANE, block(16)), "wrong block of 16"),
        ((THREAD, ""), (THREAD, block(4)), "wrong group of 8"),
        ((number(0), ""), (number(0), block(32)), "wrong group of 4"),
        ((THREAD, block(32)), (THREAD, ""), "refines block of 32"),
    ],
)
def test_a_known_block_size_binds(source, target, wanted):
    assert summary(ukernel.check(mlir(*source), mlir(*target))) == wanted


@pytest.mark.parametrize(
    ("source", "target", "attributes", "wanted"),
    [
        (TID, LANEID, '"nvvm.reqntid"="32"', "refines group of 32"),
        (TID, LANEID, '"nvvm.reqntid"="64"', "wrong block of 64"),
        (WAVE, "ret i32 64", '"target-features"="+dpp,+wavefrontsize64"', "refines group of 64"),
        (WAVE, "ret i32 64", '"target-cpu"="gfx90a"', "refines group of 64"),
        (WAVE, "ret i32 32", '"target-features"="+wavefrontsize32"', "refines group of 32"),
        (*AS_A_LANE, '"amdgpu-flat-work-group-size"="1,256"', "wrong block of 64"),
    ],
)
def test_llvms_attributes_rule_groups_out(source, target, attributes, wanted):
    assert summary(ukernel.check(llvm(source, attributes), llvm(target, attributes))) == wanted


def test_a_triple_names_the_gpu():
    before = 'target triple = "nvptx64-nvidia-cuda"\ndeclare i32 @subgroup_add(i32) convergent'
    counted = llvm("%r = call i32 @subgroup_add(i32 1); ret i32 %r", before=before)
    assert summary(ukernel.check(counted, llvm("ret i32 32"))) == "refines group of 32"


def test_a_block_too_large_to_run_is_unknown():
    report = ukernel.check(mlir(THREAD, block(1024)), mlir(LANE, block(1024)))
    assert (report.verdict, "more than 256 lanes" in report.reason) == ("unknown", True)


def test_mbcnt_counts_the_set_bits_below_a_lane():
    body = """%lo = call i32 @llvm.amdgcn.mbcnt.lo(i32 1431655765, i32 100)
    %r = call i32 @llvm.amdgcn.mbcnt.hi(i32 6, i32 %lo); ret i32 %r"""
    (behavior,) = llvm(body).behaviors(semantics="lanes=64")[()]
    mask = 6 << 32 | 0x55555555
    assert list(behavior.ending.values[0]) == [
        100 + (mask % 2**lane).bit_count() for lane in range(64)
    ]


def test_a_fault_that_needs_a_rare_input_and_a_wide_group_is_found():
    source = f"{BOTH_HALVES.rpartition('; ')[0]}; %s = add i32 %r, %x; ret i32 %s"
    target = source.replace(
        "ret i32 %s",
        "%rare = icmp eq i32 %s, 918273645; %high = icmp ugt i32 %r, 40;"
        " %both = and i1 %rare, %high; %t = select i1 %both, i32 0, i32 %s; ret i32 %t",
    )
    pair = (llvm(body, arguments="i32 noundef %x") for body in (source, target))
    assert summary(ukernel.check(*pair)) == "wrong group of 64"


def test_a_size_that_the_user_chose_is_the_only_one_tried():
    report = ukernel.check(mlir(THREAD), mlir(LANE), semantics="lanes=64")
    assert report.reason == "On a group of 64 lanes, whatever the target can do, the source allows."


@pytest.mark.parametrize("name", ["lanes above 32", "a thread is not a lane", "many rows"])
def test_a_wide_counterexample_is_short_and_can_be_run_again(name):
    language, source, target, wanted = PAIRS[name]
    source, target = language(source), language(target)
    report = ukernel.check(source, target)
    lane, setting = re.search(r"lane (\d+) of the target.*setting (\S+)\.$", report.reason).groups()
    again = ukernel.check(source, target, semantics=setting)
    assert summary(again) == wanted
    assert again.counterexample.behavior == report.counterexample.behavior
    for picture in (report.counterexample, ukernel.draw_lanes(source, target)):
        headings = re.findall(r"^ +(lane 0 .*)", str(picture), re.MULTILINE)
        assert len(headings) == 2 and headings[0].split() == headings[1].split()
        assert f"lane {lane} " in f"{headings[0]} " and headings[0].count("lane") <= 4


def test_a_pass_keeps_a_barrier_out_of_a_branch_that_parts_subgroups():
    program = llvm(
        f"""entry:; {ITEM}; %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t)
        %low = icmp eq i32 %first, 0; br i1 %low, label %lows, label %join; lows:; br label %join
        join:; call void @llvm.amdgcn.s.barrier(); br i1 %low, label %one, label %two
        one:; ret i32 1; two:; ret i32 2"""
    )
    careless = program.apply("thread-jumps:no-rule")
    assert summary(ukernel.check(program, careless)) == "wrong block of 64"
    assert ukernel.check(program, program.apply("thread-jumps")).verdict == "refines"


def test_an_exercise_is_judged_on_four_lanes():
    """With 8 lanes, this input would part them too."""
    assert exercise("break-sunk-sum").check("x = 3").grade == "wrong"


@pytest.mark.parametrize(("engine", "effort"), [("auto", 0.001), ("solve", 0.003)])
def test_a_source_that_is_cut_short_confirms_no_missing_event(engine, effort):
    """Lane 0 may reach the UB before the others have called, so the target need not be wrong."""
    source = """func.func private @use(index)
    func.func @f(%x: i32) -> i32 {
      %lane = gpu.lane_id
      %first = arith.constant 0 : index
      %is_first = arith.cmpi eq, %lane, %first : index
      func.call @use(%lane) : (index) -> ()
      %zero = arith.constant 0 : i32
      %r = arith.divui %x, %zero : i32
      return %r : i32
    }"""
    call = "func.call @use(%lane) : (index) -> ()"
    target = source.replace(call, f"scf.if %is_first {{ {call} }}")
    report = ukernel.check(*map(ukernel.parse, (source, target)), engine=engine, effort=effort)
    assert report.verdict == "unknown" and "lacks events of some lanes" in report.reason
