llvm.mlir.global internal constant @table(dense<[1, 2]> : tensor<2xi8>) : !llvm.array<2 x i8>

llvm.func @memory(%p: !llvm.ptr {llvm.nonnull, llvm.align = 4 : i64}, %n: i64, %b: i8) {
  %1 = llvm.alloca %n x i32 {alignment = 4 : i64} : (i64) -> !llvm.ptr
  llvm.intr.lifetime.start %1 : !llvm.ptr
  %2 = llvm.getelementptr inbounds %1[%n, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i8, ptr)>
  %3 = llvm.mlir.addressof @table : !llvm.ptr
  %4 = llvm.load %3 : !llvm.ptr -> i8
  llvm.store %4, %2 : i8, !llvm.ptr
  "llvm.intr.memcpy"(%1, %p, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memmove"(%1, %p, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memset"(%1, %b, %n) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  %5 = llvm.ptrtoint %p : !llvm.ptr to i64
  %6 = llvm.inttoptr %n : i64 to !llvm.ptr
  llvm.intr.lifetime.end %1 : !llvm.ptr
  llvm.return
}

llvm.func @floats(%x: f32, %i: i8) {
  %1 = llvm.fneg %x : f32
  %2 = llvm.fadd %x, %x : f32
  %3 = llvm.fsub %x, %x : f32
  %4 = llvm.fmul %x, %x : f32
  %5 = llvm.fdiv %x, %x : f32
  %6 = llvm.frem %x, %x : f32
  %7 = llvm.fcmp "olt" %x, %x {fastmathFlags = #llvm.fastmath<nnan>} : f32
  %8 = llvm.fptrunc %x : f32 to f16
  %9 = llvm.fpext %x : f32 to f64
  %10 = llvm.fptoui %x : f32 to i8
  %11 = llvm.fptosi %x : f32 to i8
  %12 = llvm.uitofp %i : i8 to f32
  %13 = llvm.sitofp %i : i8 to f32
  %14 = llvm.intr.fabs(%x) : (f32) -> f32
  %15 = llvm.intr.sqrt(%x) : (f32) -> f32
  %16 = llvm.intr.floor(%x) : (f32) -> f32
  %17 = llvm.intr.ceil(%x) : (f32) -> f32
  %18 = llvm.intr.trunc(%x) : (f32) -> f32
  %19 = llvm.intr.round(%x) : (f32) -> f32
  %20 = llvm.intr.roundeven(%x) : (f32) -> f32
  %21 = llvm.intr.copysign(%x, %x) : (f32, f32) -> f32
  %22 = llvm.intr.minnum(%x, %x) : (f32, f32) -> f32
  %23 = llvm.intr.maxnum(%x, %x) : (f32, f32) -> f32
  %24 = llvm.intr.minimum(%x, %x) : (f32, f32) -> f32
  %25 = llvm.intr.maximum(%x, %x) : (f32, f32) -> f32
  %26 = llvm.intr.fma(%x, %x, %x) : (f32, f32, f32) -> f32
  %27 = llvm.intr.fmuladd(%x, %x, %x) : (f32, f32, f32) -> f32
  llvm.return
}

llvm.func @vectors(%v: vector<2xi8>, %w: vector<2xf32>, %i: i8, %x: f32) {
  %1 = llvm.extractelement %v[%i : i8] : vector<2xi8>
  %2 = llvm.insertelement %i, %v[%i : i8] : vector<2xi8>
  %3 = llvm.shufflevector %v, %v [3, -1, 0] : vector<2xi8>
  %4 = llvm.bitcast %v : vector<2xi8> to i16
  %5 = "llvm.intr.vector.reduce.add"(%v) : (vector<2xi8>) -> i8
  %6 = "llvm.intr.vector.reduce.mul"(%v) : (vector<2xi8>) -> i8
  %7 = "llvm.intr.vector.reduce.and"(%v) : (vector<2xi8>) -> i8
  %8 = "llvm.intr.vector.reduce.or"(%v) : (vector<2xi8>) -> i8
  %9 = "llvm.intr.vector.reduce.xor"(%v) : (vector<2xi8>) -> i8
  %10 = "llvm.intr.vector.reduce.umin"(%v) : (vector<2xi8>) -> i8
  %11 = "llvm.intr.vector.reduce.umax"(%v) : (vector<2xi8>) -> i8
  %12 = "llvm.intr.vector.reduce.smin"(%v) : (vector<2xi8>) -> i8
  %13 = "llvm.intr.vector.reduce.smax"(%v) : (vector<2xi8>) -> i8
  %14 = "llvm.intr.vector.reduce.fadd"(%x, %w) : (f32, vector<2xf32>) -> f32
  %15 = "llvm.intr.vector.reduce.fmul"(%x, %w) : (f32, vector<2xf32>) -> f32
  %16 = llvm.intr.vector.reduce.fmin(%w) : (vector<2xf32>) -> f32
  %17 = llvm.intr.vector.reduce.fmax(%w) : (vector<2xf32>) -> f32
  %18 = llvm.intr.vector.reduce.fminimum(%w) : (vector<2xf32>) -> f32
  %19 = llvm.intr.vector.reduce.fmaximum(%w) : (vector<2xf32>) -> f32
  llvm.return
}
