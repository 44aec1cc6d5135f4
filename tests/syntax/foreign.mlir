// Each part is valid MLIR with something in it that is not modeled. Each @fine is modeled.
func.func @fine() { return }
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
// -----
module attributes {transform.with_named_sequence} {
  func.func @fine() { return }
  transform.sequence failures(propagate) {
  ^bb0(%root: !transform.any_op):
  }
}
// -----
module @one { func.func @twice() { return } }
module @two { func.func @twice() { return } }
module { func.func @fine() { return } }
func.func @twice() { return }
// -----
module { module { module @deep { func.func @g() { return } } memref.global @x : memref<1xi8> } }
// -----
module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<flags = {fast}>] {
    memref.global "private" @shared : memref<4xf32, 3>
    gpu.func @k(%x: f32) workgroup(%w: memref<4xf32, 3>) kernel { gpu.return }
  }
  gpu.binary @blob [#gpu.object<#nvvm.target, "\00\FF">]
  func.func @fine() { return }
  func.func @launch(%n: index, %x: f32) {
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32)
    return
  }
}
// -----
module attributes {my.setting = 3, dlti.map = #dlti.map<"a" = 1>} { func.func @g() { return } }
// -----
llvm.func @fine() { llvm.return }
llvm.mlir.alias external @other : !llvm.func<void ()> {
  %0 = llvm.mlir.addressof @fine : !llvm.ptr
  llvm.return %0 : !llvm.ptr
}
llvm.func @user() -> !llvm.ptr {
  llvm.call @fine() : () -> ()
  %0 = llvm.mlir.addressof @other : !llvm.ptr
  llvm.return %0 : !llvm.ptr
}
// -----
async.func @later() -> !async.token { return }
emitc.include <"a.h">
emitc.func private @c(i32) -> i32
shard.grid @grid(shape = 2x?)
func.func @fine() { return }
// -----
%0 = "my.make"() : () -> !my.thing<a ; b & 'c' ~ 1.>
%1:2 = "my.split"(%0) : (!my.thing<a ; b & 'c' ~ 1.>) -> (i1, !my<"text">)
func.func @f() { return }
func.func @fine() { return }
// -----
"my.top"() ({ "my.end"() : () -> () }) {sym_name = "top"} : () -> ()
"top"() : () -> ()
// -----
#only = affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 == 0)>
!pair = tuple<i1, complex<f32>>
// -----
pdl.pattern @p : benefit(1) {
  %op = operation "my.op"
  rewrite %op with "native"
}
// -----
func.func @fine() { return }
func.func @weights() -> tensor<1xi32> {
  %0 = arith.constant dense_resource<blob> : tensor<1xi32>
  return %0 : tensor<1xi32>
}
{-#
  dialect_resources: { builtin: { blob: "0x0400000001000000" } }
#-}
// -----
func.func private @types(memref<4xmemref<?xi8>>, vector<[4]x2xbf16>, tensor<*xsi8>, none, (i1) -> (() -> ()))
func.func private @more(memref<2xvector<2xf32>>, tensor<2x!quant.uniform<i8:f32, 2.0:1>>, i0)
func.func private @layouts(memref<2xf32, affine_map<(d0)[s0] -> (d0 mod s0)>, "fast">, memref<*xf32, 1>)
func.func private @indices(memref<f32, {a = 1}>, memref<1xf32, #gpu.address_space<private>>, vector<2x!llvm.ptr<1>>)
func.func private @encoded(tensor<2xf32, "e">, tensor<2xindex, #my.e<<"x">>>, memref<2x!ptr.ptr<#ptr.generic_space>>)
func.func private @"odd name"(i1 {my.flag}) -> (i1 {my.r = [1, @fine]}) attributes {my.a = unit, b}
func.func nested @inner() -> !llvm.struct<"named", (ptr, array<2 x vector<2xf16>>)>
func.func @fine() { return }
func.func private @last(%x: i32)
  -> i32
// -----
llvm.func @variadic(i32, ...) -> i32
llvm.func cc_10 @convention()
llvm.func x86_stdcallcc @convention2()
llvm.func weak_odr hidden unnamed_addr @linked() attributes {sym_visibility = "private"} { llvm.return }
llvm.func @tokens(!llvm.token, !llvm.metadata, !llvm.target<"t", i32, 1>, !llvm.ppc_fp128)
llvm.func @structs(!llvm.struct<"self", (ptr)>, !llvm.struct<"o", opaque>, !llvm.array<2 x struct<packed ()>>)
llvm.func @inner(!llvm.struct<(!llvm.ptr, target<"t">)>, !llvm.array<1 x ppc_fp128>)
llvm.func @promises(!llvm.ptr {llvm.sret = i32, llvm.align = 4}, i32 {llvm.inreg}) -> (i32 {llvm.signext})
llvm.func @effects() attributes {passthrough = ["a", ["b", "c"]], garbageCollector = "g", no_inline}
llvm.comdat @c { llvm.comdat_selector @any any }
llvm.func @in_comdat() comdat(@c::@any) { llvm.return }
llvm.mlir.global internal constant @text("ab\00") {addr_space = 1 : i32}
llvm.mlir.global external thread_local @tls() : i32
llvm.mlir.global private @dense(dense<1.0> : tensor<2x2xf32>) : !llvm.array<2 x array<2 x f32>>
llvm.mlir.global weak @sparse(sparse<[[0]], [1]> : tensor<2xi32>) : !llvm.array<2 x i32>
llvm.mlir.global @pair([1 : i32, 2.0 : f32]) : !llvm.struct<(i32, f32)>
llvm.mlir.global @wide(1.0 : f80) : f80
llvm.mlir.global @untyped(42) : i32
llvm.mlir.global linkonce @with_comdat(1 : i64) comdat(@c::@any) : i64
llvm.mlir.global_ctors ctors = [], priorities = [], data = []
llvm.linker_options ["-l"]
llvm.func @fine() { llvm.return }
// -----
llvm.module_flags [#llvm.mlir.module_flag<error, "mine", 4 : i32>]
llvm.func @g() { llvm.return }
// -----
spirv.module Logical GLSL450 { spirv.func @g() "None" { spirv.Return } }
spirv.module Logical GLSL450 { spirv.GlobalVariable @v : !spirv.ptr<f32, Input> }
func.func @fine() { return }
// -----
func.func @nested() {
  builtin.module { func.func @local() { return } }
  return
}
func.func @pointer() -> (() -> ()) {
  %f = constant @fine : () -> ()
  call_indirect %f() : () -> ()
  return %f : () -> ()
}
func.func @fine() { return } loc("a.c":1:2 to :8)
func.func @places(%x: i8 loc(fused<"m">["a", unknown])) { return loc(#there) }
#there = loc(callsite("f" at "b.c":1:1))
// -----
memref.global "public" constant @a : memref<2xbf16> = dense<1.0>
memref.global @b : memref<2xcomplex<f32>> = uninitialized {alignment = 64}
memref.global "private" @c : memref<2xi32> = dense_resource<none>
ml_program.global private mutable @d(dense<4> : tensor<4xi32>) : tensor<?xi32>
func.func @fine() { return }
// -----
"builtin.module"() ({
  "func.func"() <{function_type = (bf16) -> (), sym_name = "g"}> ({
  ^bb0(%x: bf16):
    "func.return"() : () -> ()
  }) : () -> ()
  "builtin.module"() <{sym_name = "m"}> ({ "my.op"() : () -> () }) : () -> ()
  "func.func"() ({ "func.return"() : () -> () }) {function_type = () -> (), sym_name = "fine"} : () -> ()
}) : () -> ()
// -----
llvm.mlir.global @mistyped(0 : i32) : !llvm.ptr
llvm.func @fine() { llvm.return }
llvm.func @lax(%x: i32) {
  %0 = llvm.trunc %x : i32 to i64
  %1 = llvm.bitcast %x : i32 to vector<2xi32>
  llvm.switch %x : i32, ^a [1: ^a, 1: ^a]
^a:
  llvm.return
}
// -----
%0 = unrealized_conversion_cast to i32
