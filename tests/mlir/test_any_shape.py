"""Proofs for tensors and memrefs of every shape, held against the enumerator on small ones."""

import re
from random import Random

import pytest

import ukernel
from mlir_runner import mlir_opt
from ukernel.engines.budget import Budget
from ukernel.engines.executable import shared_domain
from ukernel.engines.judge.closed_world import Judge
from ukernel.engines.solver.shapes.proof import prove

MAPS = """#id = affine_map<(i, j) -> (i, j)>
#turn = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (j)>
#sum = affine_map<(i, j) -> (i)>
"""
SIZES = """%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index"""


def generic(maps, ins, outs, body, kinds='"parallel", "parallel"'):
    """`ins` and `outs` are as in the op, and the body sees their elements as %e0, %e1 and so on."""
    elements = ", ".join(f"%e{at}: E" for at in range(maps.count("#")))
    result = f" -> {outs.partition(':')[2]}" if "memref" not in outs else ""
    return f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
    ins({ins}) outs({outs}) {{
^body({elements}):
  %r = {body} : E
  linalg.yield %r : E
}}{result}"""


def program(signature, body, element="i8", matrix="?x?"):
    text = f"{MAPS}func.func @f{signature} {{\n{SIZES}\n{body}\n}}"
    names = {"T": f"tensor<{matrix}xE>", "V": "tensor<?xE>", "M": "memref<?x?xE>"}
    text = re.sub(r"\b[TVM]\b", lambda match: names[match[0]], text)
    return re.sub(r"(?<![A-Za-wyz])E\b", element, text)


FUSED = (
    "(%a: T, %b: T, %out: T) -> T",
    f"""%x = {generic("#id, #id, #id", "%a, %b : T, T", "%out : T", "arith.subi %e0, %e1")}
%y = {generic("#turn, #id, #id", "%x, %b : T, T", "%out : T", "arith.divui %e0, %e1")}
return %y : T""",
)
SLICED = (
    "(%t: T, %i: index, %j: index, %n: index) -> T",
    """%a = tensor.extract_slice %t[%i, 1] [%n, %n] [1, 1] : T to tensor<?x?xE>
%b = tensor.extract_slice %a[1, %j] [%j, %i] [1, 1] : tensor<?x?xE> to tensor<?x?xE>
%r = tensor.insert_slice %b into %t[0, 0] [%j, %i] [2, 1] : tensor<?x?xE> into T
return %r : T""",
)
PADDED = (
    "(%t: T, %x: E, %n: index) -> tensor<?x?xE>",
    """%r = tensor.pad %t low[%c1, 0] high[%n, %c1] {
^body(%i: index, %j: index):
  tensor.yield %x : E
} : T to tensor<?x?xE>
return %r : tensor<?x?xE>""",
)
GENERATED = (
    "(%t: V, %n: index, %at: index) -> E",
    """%g = tensor.generate %n {
^body(%i: index):
  %j = arith.addi %i, %c1 : index
  %x = tensor.extract %t[%j] : V
  tensor.yield %x : E
} : V
%r = tensor.extract %g[%at] : V
return %r : E""",
)
REGROUPED = (
    "(%t: T, %n: index) -> T",
    """%e = tensor.expand_shape %t [[0, 1], [2]] output_shape [%n, 2, %c1] : T into tensor<?x2x?xE>
%r = tensor.collapse_shape %e [[0, 1], [2]] : tensor<?x2x?xE> into T
return %r : T""",
)
MULTIPLIED = (
    "(%a: T, %b: T, %c: T, %x: E) -> T",
    """%start = linalg.fill ins(%x : E) outs(%c : T) -> T
%r = linalg.matmul ins(%a, %b : T, T) outs(%start : T) -> T
return %r : T""",
)
COPIED = (
    "(%a: M, %b: M)",
    """memref.copy %a, %a : M to M
%s = memref.cast %a : M to memref<?x?xE, strided<[?, ?], offset: ?>>
memref.copy %s, %b : memref<?x?xE, strided<[?, ?], offset: ?>> to M
return""",
)
UPDATED = (
    "(%t: V, %x: E, %i: index) -> (V, V)",
    """%u = tensor.insert %x into %t[%i] : V
%s = arith.subi %u, %t : V
return %s, %u : V, V""",
)
BUFFERIZE = "--one-shot-bufferize"
# A program, a real pass, and an edit that makes the pass's output wrong.
PASSES = {
    "fusion": (FUSED, "--linalg-fuse-elementwise-ops", ("(d1, d0)", "(d0, d1)")),
    "slices": (SLICED, "--fold-tensor-subset-ops", ("[2, 1]", "[1, 1]")),
    "pad": (PADDED, "--canonicalize", ("high[%arg2,", "high[%c1,")),
    "generate": (GENERATED, "--canonicalize", ("arith.addi", "arith.muli")),
    "reshapes": (REGROUPED, "--canonicalize", None),
    "reduction": (MULTIPLIED, "--linalg-generalize-named-ops", ("arith.addi", "arith.subi")),
    "copy": (COPIED, "--canonicalize", ("%arg0, %arg1", "%arg1, %arg0")),
    "buffers of a pad": (PADDED, BUFFERIZE, ("[1, 0]", "[%c0, 0]")),
    "buffers of slices": (SLICED, BUFFERIZE, None),
    "buffers of an update": (
        UPDATED,
        f"--convert-elementwise-to-linalg {BUFFERIZE}",
        ("arith.subi", "arith.addi"),
    ),
}


def check(source, target, **options):
    return ukernel.check(ukernel.parse(source), ukernel.parse(target), **options)


def prepared(texts):
    sides = [ukernel.parse(text)._executable(ukernel.Semantics()) for text in texts]
    return *sides, shared_domain(*sides, None)


def is_proved(*texts):
    found = prove(*prepared(texts), Budget(0.3), True, ())
    return found is not None and found.lead is None


def is_refuted(*texts):
    """By the enumerator, on a few small shapes."""
    return Judge(*prepared(texts), Budget()).glance().witness is not None


@pytest.mark.parametrize(("function", "passes", "edit"), PASSES.values(), ids=PASSES)
def test_a_real_pass_is_proved_and_a_broken_one_is_not(function, passes, edit):
    source = program(*function)
    target = mlir_opt(source, *passes.split())
    assert target != mlir_opt(source)
    assert check(source, target).verdict == "refines"
    if edit:
        assert edit[0] in target
        broken = target.replace(*edit)
        # The enumerator shows the fault on small shapes. Asked alone, the solver must not miss it.
        assert check(source, broken).verdict == "wrong"
        assert not is_proved(source, broken)


def test_floats_in_a_large_tensor_are_fused():
    signature, body = FUSED
    body = body.replace("subi", "subf").replace("divui", "mulf")
    source = program(signature, body, "f32", "1024x1024")
    target = mlir_opt(source, "--linalg-fuse-elementwise-ops")
    assert check(source, target).verdict == "refines"
    report = check(source, target.replace("subf", "addf"), effort=0.2)
    assert report.verdict == "unknown" and "4,096 elements" in report.reason


def generating(value):
    return program(
        "(%n: index) -> V",
        f"""%far = arith.constant 100000 : index
%one = arith.constant 1 : E
%r = tensor.generate %n {{
^body(%i: index):
  %is_near = arith.cmpi ne, %i, %far : index
  %near = arith.extui %is_near : i1 to E
  {value}
  tensor.yield %x : E
}} : V
return %r : V""",
    )


ONE = "%x = arith.ori %one, %near : E"
FAR_UB = "%x = arith.divui %one, %near : E"


@pytest.mark.parametrize("odd", [FAR_UB, "%x = arith.andi %one, %near : E"])
def test_a_fault_that_no_small_shape_shows_is_not_proved_away(odd):
    assert check(generating(ONE), generating(odd), effort=0.2).verdict == "unknown"


def test_ub_at_one_far_point_may_be_removed():
    assert check(generating(FAR_UB), generating(ONE)).verdict == "refines"


def test_an_element_of_a_large_memref_is_followed():
    def loading(indices):
        return f"""func.func @f(%a: memref<1024x1024xf32>, %i: index, %j: index) -> f32 {{
  %r = memref.load %a[{indices}] : memref<1024x1024xf32>
  return %r : f32
}}"""

    assert check(loading("%i, %j"), loading("%i, %j")).verdict == "refines"
    assert check(loading("%i, %j"), loading("%j, %i")).verdict == "wrong"


INSERTING = program(
    "(%t: V {bufferization.writable = true}, %x: E, %i: index) -> (V, E)",
    """%new = tensor.insert %x into %t[%i] : V
%old = tensor.extract %t[%i] : V
return %new, %old : V, E""",
)
ACROSS_CALLS = f"{BUFFERIZE}=bufferize-function-boundaries"


def test_a_function_on_tensors_is_checked_against_one_on_buffers():
    target = mlir_opt(INSERTING, ACROSS_CALLS)
    report = check(INSERTING, target)
    assert report.verdict == "refines" and "a buffer of its own" in " ".join(repr(report).split())
    # Without its copy, the insert overwrites the element that is read next.
    store = r"memref.store %arg1, %alloc.*"
    in_place = r"\g<0>\nmemref.store %arg1, %arg0[%arg2] : memref<?xi8, strided<[?], offset: ?>>"
    assert check(INSERTING, re.sub(store, in_place, target)).verdict == "wrong"


def test_a_buffer_may_have_any_layout_that_its_type_allows():
    claim = "%dense = memref.cast %arg0 : memref<?xi8, strided<[?], offset: ?>> to memref<?xi8>\n"
    target = mlir_opt(INSERTING, ACROSS_CALLS).replace("%c0 =", claim + "%c0 =", 1)
    assert check(INSERTING, target).verdict == "wrong"


def test_an_unknown_function_on_buffers_is_not_taken_for_one_on_tensors():
    source = """func.func private @use(tensor<2xi8>)
func.func @f(%t: tensor<2xi8>) {
  call @use(%t) : (tensor<2xi8>) -> ()
  return
}"""
    assert check(source, mlir_opt(source, ACROSS_CALLS)).verdict == "unknown"


# Random programs

STEPS = [
    generic("#id, #id, #id", "A, B : T, T", "C : T", "arith.subi %e0, %e1"),
    generic("#turn, #id", "A : T", "B : T", "arith.subi %e0, %e1"),
    generic("#id, #id", "A : T", "B : T", "arith.divui %e1, %e0"),
    "linalg.matmul ins(A, B : T, T) outs(C : T) -> T",
    "linalg.fill ins(%x : E) outs(A : T) -> T",
    "tensor.insert %x into A[%c1, %c0] : T",
    "tensor.insert_slice PART into B[1, 0] [1, 2] [1, 1] : tensor<2xE> into T",
    "tensor.insert_slice PART into B[0, 0] [2, 1] [1, 1] : tensor<2xE> into T",
    "tensor.insert_slice PART into B[0, 1] [1, 2] [1, %back] : tensor<2xE> into T",
]
EDITS = [
    (r"\n *memref.copy .*", ""),
    (r"memref.copy (%\w+), (%\w+) : (.*) to (.*)", r"memref.copy \2, \1 : \4 to \3"),
    (r"(arith.\w+i) (%\w+), (%\w+)", r"\1 \3, \2"),
    (r"\(d1, d0\)", "(d0, d1)"),
    (r"ins\((%\w+), (%\w+) : (memref<[^ ]*>), \3\)", r"ins(\2, \1 : \3, \3)"),
    (r"ins\((%\w+)(.*: (memref<[^ ]*>).*) outs\(%\w+ : \3\)", r"ins(\1\2 outs(\1 : \3)"),
    (r"constant 1 : index", "constant 0 : index"),
    (r"constant -1 : index", "constant 0 : index"),
]


def random_pair(seed):
    """A chain of ops on tensors, and its buffers with one thing changed."""
    random, names = Random(seed), ["%a", "%b"]

    def any_tensor(_):
        return random.choice(names)

    lines = ["%back = arith.constant -1 : index"]
    for at in range(3):
        cut = f"{random.choice(names)}[0, 0] [1, 2] [1, 1] : T to tensor<2xE>"
        step = re.sub(r"\b[ABC]\b", any_tensor, random.choice(STEPS))
        lines += [f"%p{at} = tensor.extract_slice {cut}"] * ("PART" in step)
        lines.append(f"%v{at} = {step.replace('PART', f'%p{at}')}")
        names.extend([f"%v{at}"] * 2)
    lines.append(f"return %v2, {random.choice(names)} : T, T")
    source = program("(%a: T, %b: T, %x: E) -> (T, T)", "\n".join(lines))
    target = mlir_opt(source, f"{BUFFERIZE}=unknown-type-conversion=identity-layout-map")
    spots = [(found, new) for old, new in EDITS for found in re.finditer(old, target)]
    found, new = random.choice(spots)
    return source, target[: found.start()] + found.expand(new) + target[found.end() :]


def test_no_proof_is_refuted_by_running_small_shapes():
    outcomes = set()
    for pair in map(random_pair, range(5)):
        outcomes.add((is_proved(*pair), is_refuted(*pair)))
    assert (True, True) not in outcomes and {(True, False), (False, True)} <= outcomes


def test_one_nan_is_not_refined_by_one_for_each_element():
    add = "%s = arith.addf %x, %x : f16\n%b = arith.bitcast %s : f16 to E"
    once = f"{add}\n%r = tensor.splat %b[%n] : V"
    each = f"%r = tensor.generate %n {{\n^body(%i: index):\n{add}\ntensor.yield %b : E\n}} : V"
    once, each = (
        program("(%n: index, %x: f16) -> V", f"{body}\nreturn %r : V", "i16")
        for body in (once, each)
    )
    assert is_proved(each, once)
    assert check(once, each).verdict == "wrong"


def test_to_write_a_tensors_buffer_is_proved_only_with_a_word_on_why():
    signature = "(%t: V, %x: E) -> (V, V)"
    source = program(signature, "%u = tensor.insert %x into %t[%c0] : V\nreturn %u, %t : V, V")
    in_place = """%m = bufferization.to_buffer %t : V to memref<?xE>
%v = memref.cast %m : memref<?xE> to memref<?xE>
memref.store %x, %v[%c0] : memref<?xE>
%u = bufferization.to_tensor %m : memref<?xE> to V
return %u, %t : V, V"""
    report = check(source, program(signature, in_place))
    assert report.verdict == "refines" and "makes a copy" in " ".join(report.rests_on)
    report = check(source, program(signature, in_place.replace("%t :", "%t read_only :", 1)))
    assert report.verdict == "unknown" and "read_only" in report.reason


_EACH = "{{\n^body(%i: index):\n{}\ntensor.yield %e : E\n}}"
ROW_STEPS = [
    "tensor.extract_slice A[N] [N] [N] : V to V",
    "tensor.insert_slice A into A[N] [N] [N] : V into V",
    "tensor.insert X into A[N] : V",
    "tensor.splat X[N] : V",
    "tensor.empty(N) : V",
    "tensor.concat dim(0) A, A : (V, V) -> V",
    "arith.divui A, A : V",
    "tensor.pad A low[N] high[N] " + _EACH.format("%e = arith.ori X, X : E") + " : V to V",
    "tensor.generate N " + _EACH.format("%e = llvm.freeze X : E") + " : V",
    "tensor.generate N " + _EACH.format("%e = tensor.extract A[%i] : V") + " : V",
]
HOLES = {"N": ["%c0", "%c1", "%c1", "%n"], "X": ["%x", "%y", "%frozen"]}


def mutated_rows(seed):
    """Two ops on rows of any length, and the same with one operand changed."""
    random = Random(seed)
    pieces, options = [], {}
    for at, tensors in enumerate([["%a", "%b"], ["%v0", "%v0", "%a"]]):
        for piece in re.split(r"\b([ANX])\b", f"%v{at} = {random.choice(ROW_STEPS)}\n"):
            if names := {**HOLES, "A": tensors}.get(piece):
                options[len(pieces)] = names
            pieces.append(random.choice(names) if names else piece)
    mutant, at = pieces.copy(), random.choice(list(options))
    mutant[at] = random.choice([name for name in options[at] if name != pieces[at]])
    signature, first = (
        "(%a: V, %b: V, %n: index, %x: E, %y: E) -> V",
        "%frozen = llvm.freeze %x : E",
    )
    bodies = (f"{first}\n{''.join(side)}return %v1 : V" for side in (pieces, mutant))
    return [program(signature, body, "i2") for body in bodies]


def test_no_proof_of_a_mutated_program_is_refuted():
    proved = [pair for pair in map(mutated_rows, range(16)) if is_proved(*pair)]
    assert len(proved) >= 3 and not any(is_refuted(*pair) for pair in proved)
