"""The llvm dialect's memory, floats and vectors are read and printed as mlir-opt has them."""

import pytest

import ukernel
from mlir_oracle import disagreements

ARGUMENTS = "%p: !llvm.ptr, %i: i32, %b: i8, %x: f32, %v: vector<4xi32>, %w: vector<2xf32>"
PAIR = "!llvm.struct<(i8, array<2 x ptr>)>"
OPS = f"""
%r = llvm.alloca %i x {PAIR} : (i32) -> !llvm.ptr
%r = llvm.alloca %b x f32 {{alignment = 8}} : (i8) -> !llvm.ptr
%r = llvm.alloca %x x f32 : (f32) -> !llvm.ptr
%r = llvm.alloca %i x f32 : (i32) -> i64
%r = llvm.load %p : !llvm.ptr -> !llvm.array<2 x i8>
%r = llvm.load volatile %p invariant {{alignment = 2 : i64}} : !llvm.ptr -> i32
%r = llvm.load %p dereferenceable<bytes = 4, mayBeNull = true> : !llvm.ptr -> !llvm.ptr
%r = llvm.load %p dereferenceable<bytes = 4> : !llvm.ptr -> i8
%r = llvm.load %i : i32 -> i32
%r = llvm.load %p : !llvm.ptr -> index
llvm.store volatile %v, %p {{alignment = 4}} : vector<4xi32>, !llvm.ptr
llvm.store %p, %i : !llvm.ptr, i32
%r = llvm.getelementptr %p[-1] : (!llvm.ptr) -> !llvm.ptr, i32
%r = llvm.getelementptr inbounds|nuw %p[%i, 1, %b] : (!llvm.ptr, i32, i8) -> !llvm.ptr, {PAIR}
%r = llvm.getelementptr nusw %p[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f64
%r = llvm.getelementptr %p[0, 2] : (!llvm.ptr) -> !llvm.ptr, {PAIR}
%r = llvm.getelementptr %p[0, %i] : (!llvm.ptr, i32) -> !llvm.ptr, {PAIR}
%r = llvm.getelementptr %p[0, 0] : (!llvm.ptr) -> !llvm.ptr, i8
%r = llvm.getelementptr %p[%x] : (!llvm.ptr, f32) -> !llvm.ptr, i8
%r = llvm.mlir.zero : !llvm.ptr
%r = llvm.mlir.addressof @nowhere : !llvm.ptr
%r = llvm.icmp "ult" %p, %p : !llvm.ptr
%r = llvm.ptrtoint %p : !llvm.ptr to i64
%r = llvm.inttoptr %i : i32 to !llvm.ptr
%r = llvm.ptrtoint %i : i32 to i64
"llvm.intr.memcpy"(%p, %p, %i) <{{isVolatile = false}}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
"llvm.intr.memmove"(%p, %p, %b) <{{isVolatile = true}}> : (!llvm.ptr, !llvm.ptr, i8) -> ()
"llvm.intr.memset"(%p, %i, %i) <{{isVolatile = false}}> : (!llvm.ptr, i32, i32) -> ()
"llvm.intr.memset"(%p, %b, %i) <{{arg_attrs = [{{llvm.align = 4 : i64}}, {{}}, {{}}], \
isVolatile = false}}> : (!llvm.ptr, i8, i32) -> ()
llvm.intr.lifetime.start %p : !llvm.ptr
llvm.intr.lifetime.end %p : !llvm.ptr
%r = llvm.mlir.constant(1.5 : f32) : f32
%r = llvm.mlir.constant(1 : i32) : f32
%r = llvm.mlir.constant(dense<[1, 2]> : vector<2xi8>) : vector<2xi8>
%r = llvm.mlir.constant(dense<[1, 2]> : vector<2xi8>) : vector<3xi8>
%r = llvm.mlir.constant(dense<[[1], [2]]> : tensor<2x1xi8>) : !llvm.array<2 x array<1 x i8>>
%r = llvm.fadd %x, %x {{fastmathFlags = #llvm.fastmath<nnan, ninf>}} : f32
%r = llvm.fneg %w : vector<2xf32>
%r = llvm.fmul %i, %i : i32
%r = llvm.fcmp "olt" %w, %w {{fastmathFlags = #llvm.fastmath<fast>}} : vector<2xf32>
%r = llvm.fcmp "_true" %x, %x : f32
%r = llvm.fcmp "slt" %x, %x : f32
%r = llvm.fpext %x : f32 to f64
%r = llvm.uitofp nneg %i : i32 to f16
%r = llvm.fptosi %x : f32 to i8
%r = llvm.intr.maxnum(%x, %x) {{fastmathFlags = #llvm.fastmath<nnan>}} : (f32, f32) -> f32
%r = llvm.intr.fma(%x, %x, %x) : (f32, f32, f32) -> f32
%r = llvm.bitcast %x : f32 to i32
%r = llvm.bitcast %w : vector<2xf32> to i64
%r = llvm.bitcast %p : !llvm.ptr to i64
%r = llvm.add %v, %v overflow<nsw> : vector<4xi32>
%r = llvm.extractelement %v[%b : i8] : vector<4xi32>
%r = llvm.extractelement %i[%b : i8] : i32
%r = llvm.insertelement %x, %w[%i : i32] : vector<2xf32>
%r = llvm.shufflevector %v, %v [0, -1, 5] : vector<4xi32>
%r = "llvm.intr.vector.reduce.add"(%v) : (vector<4xi32>) -> i32
%r = "llvm.intr.vector.reduce.fadd"(%x, %w) <{{fastmathFlags = #llvm.fastmath<nnan>}}> \
: (f32, vector<2xf32>) -> f32
%r = llvm.intr.vector.reduce.fmax(%w) : (vector<2xf32>) -> f32
""".strip().splitlines()

MODULES = [
    """llvm.mlir.global internal constant @t(dense<[1, 2]> : tensor<2xi32>) : !llvm.array<2 x i32>
    llvm.mlir.global external @g(5 : i32) {alignment = 8} : i32
    llvm.mlir.global private constant @s("ab\\00")
    llvm.mlir.global external @e() : f32
    llvm.func @f() -> !llvm.ptr {
      %p = llvm.mlir.addressof @t : !llvm.ptr
      llvm.return %p : !llvm.ptr
    }""",
    "llvm.mlir.global @g(1 : i8) : i8\nllvm.mlir.global @g(2 : i8) : i8",
    """llvm.func @f(!llvm.ptr {llvm.align = 4 : i64, llvm.dereferenceable = 8 : i64, llvm.noalias,
      llvm.nocapture, llvm.nonnull, llvm.readonly}, !llvm.ptr {llvm.byval = i32})""",
    """llvm.func @g(i32) -> i32
    llvm.func @f(%i: i32) -> i32 {
      %r = llvm.call @g(%i) : (i32) -> i32
      llvm.return %r : i32
    }""",
]


def test_ops_agree_with_mlir_opt():
    texts = [f"llvm.func @f({ARGUMENTS}) {{\n  {op}\n  llvm.return\n}}" for op in OPS]
    assert disagreements(texts) == []


def test_globals_and_attributes_agree_with_mlir_opt():
    assert disagreements(MODULES) == []


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("%r = llvm.load %p atomic monotonic {alignment = 4} : !llvm.ptr -> i32", "atomic"),
        ("%r = llvm.load %p {access_groups = []} : !llvm.ptr -> i32", "access_groups"),
        ("%r = llvm.alloca inalloca %i x i8 : (i32) -> !llvm.ptr", "inalloca"),
    ],
)
def test_what_is_not_modeled_is_named(op, words):
    program = ukernel.parse(f"llvm.func @f({ARGUMENTS}) {{\n  {op}\n  llvm.return\n}}")
    report = ukernel.check(program, program)
    assert report.verdict == "unknown"
    assert words in report.reason
