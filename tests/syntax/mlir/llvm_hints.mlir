llvm.func @hints(%x: i32, %p: !llvm.ptr, %f: f32) -> f32 {
  %likely = llvm.intr.expect.with.probability %x, %x, 7.500000e-01 : i32
  %copy = llvm.intr.ssa.copy %likely : i32
  %noted = "llvm.intr.annotation"(%copy, %p, %p, %x) : (i32, !llvm.ptr, !llvm.ptr, i32) -> i32
  %q = "llvm.intr.ptr.annotation"(%p, %p, %p, %x, %p) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> !llvm.ptr
  "llvm.intr.var.annotation"(%q, %p, %p, %noted, %p) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> ()
  "llvm.intr.prefetch"(%p) <{cache = 1 : i32, hint = 3 : i32, rw = 0 : i32}> : (!llvm.ptr) -> ()
  %rint = llvm.intr.rint(%f) : (f32) -> f32
  %near = llvm.intr.nearbyint(%rint) : (f32) -> f32
  llvm.return %near : f32
}
