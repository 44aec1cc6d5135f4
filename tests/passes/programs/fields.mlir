llvm.func @f(%c: i1) -> i8 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %k = llvm.mlir.constant(7 : i8) : i8
  %pair = llvm.alloca %one x !llvm.array<2 x i8> : (i32) -> !llvm.ptr
  llvm.store %k, %pair : i8, !llvm.ptr
  llvm.cond_br %c, ^first, ^second
^first:
  %p = llvm.getelementptr %pair[0, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, i8)>
  llvm.br ^join(%p : !llvm.ptr)
^second:
  %q = llvm.getelementptr %pair[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, i8)>
  llvm.br ^join(%q : !llvm.ptr)
^join(%at: !llvm.ptr):
  %r = llvm.load %at : !llvm.ptr -> i8
  llvm.return %r : i8
}
