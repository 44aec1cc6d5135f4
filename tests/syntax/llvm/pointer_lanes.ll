define <2 x i64> @lanes(ptr %p, <2 x i1> %m, <2 x i8> %v) {
  %q = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -4)
  %all = getelementptr inbounds i8, ptr %q, <2 x i8> %v
  %a = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr align 2 %q, <2 x i1> %m, <2 x i8> %v)
  %b = call <2 x i8> @llvm.masked.gather.v2i8.v2p0(<2 x ptr> align 1 %all, <2 x i1> %m, <2 x i8> %a)
  call void @llvm.masked.store.v2i8.p0(<2 x i8> %b, ptr align 1 %q, <2 x i1> %m)
  call void @llvm.masked.scatter.v2i8.v2p0(<2 x i8> %b, <2 x ptr> align 1 %all, <2 x i1> %m)
  %r = ptrtoaddr <2 x ptr> %all to <2 x i64>
  ret <2 x i64> %r
}

declare <2 x i8> @llvm.masked.gather.v2i8.v2p0(<2 x ptr>, <2 x i1>, <2 x i8>)
declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, <2 x i1>, <2 x i8>)
declare void @llvm.masked.scatter.v2i8.v2p0(<2 x i8>, <2 x ptr>, <2 x i1>)
declare void @llvm.masked.store.v2i8.p0(<2 x i8>, ptr, <2 x i1>)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
