define i32 @hints(i32 %x, ptr %p) {
  %likely = call i32 @llvm.expect.with.probability.i32(i32 %x, i32 1, double 0.75)
  %noted = call i32 @llvm.annotation.i32.p0(i32 %likely, ptr null, ptr null, i32 7)
  %q = call ptr @llvm.ptr.annotation.p0.p0(ptr %p, ptr null, ptr null, i32 7, ptr null)
  call void @llvm.var.annotation.p0.p0(ptr %q, ptr null, ptr null, i32 7, ptr null)
  call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)
  call void @llvm.pseudoprobe(i64 5, i64 1, i32 0, i64 -1)
  call void @llvm.donothing()
  call void @llvm.sideeffect()
  %copy = call i32 @llvm.ssa.copy.i32(i32 %noted)
  ret i32 %copy
}

define i1 @floats(float %x, float %y) {
  %fenced = call float @llvm.arithmetic.fence.f32(float %x)
  %quiet = call float @llvm.canonicalize.f32(float %fenced)
  %rint = call float @llvm.rint.f32(float %quiet)
  %near = call nnan float @llvm.nearbyint.f32(float %y)
  %min = call float @llvm.minimumnum.f32(float %rint, float %near)
  %max = call float @llvm.maximumnum.f32(float %min, float %y)
  %nan = call i1 @llvm.is.fpclass.f32(float %max, i32 3)
  ret i1 %nan
}

define i64 @questions(ptr %p) {
  %wide = call i1 @llvm.experimental.widenable.condition()
  %known = call i1 @llvm.is.constant.i8(i8 1)
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  ret i64 %size
}

define void @transfers(ptr %p, ptr %q) {
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false)
  call void @llvm.memset.inline.p0.i32(ptr %p, i8 1, i32 4, i1 true)
  call void @llvm.memcpy.element.unordered.atomic.p0.p0.i64(ptr align 4 %p, ptr align 2 %q, i64 4, i32 2)
  call void @llvm.memmove.element.unordered.atomic.p0.p0.i64(ptr align 4 %p, ptr align 4 %q, i64 4, i32 4)
  call void @llvm.memset.element.unordered.atomic.p0.i64(ptr align 1 %p, i8 1, i64 4, i32 1)
  ret void
}

declare i32 @llvm.annotation.i32.p0(i32, ptr, ptr, i32)
declare float @llvm.arithmetic.fence.f32(float)
declare float @llvm.canonicalize.f32(float)
declare void @llvm.donothing()
declare i32 @llvm.expect.with.probability.i32(i32, i32, double immarg)
declare i1 @llvm.experimental.widenable.condition()
declare i1 @llvm.is.constant.i8(i8)
declare i1 @llvm.is.fpclass.f32(float, i32 immarg)
declare float @llvm.maximumnum.f32(float, float)
declare void @llvm.memcpy.element.unordered.atomic.p0.p0.i64(ptr, ptr, i64, i32 immarg)
declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1 immarg)
declare void @llvm.memmove.element.unordered.atomic.p0.p0.i64(ptr, ptr, i64, i32 immarg)
declare void @llvm.memset.element.unordered.atomic.p0.i64(ptr, i8, i64, i32 immarg)
declare void @llvm.memset.inline.p0.i32(ptr, i8, i32, i1 immarg)
declare float @llvm.minimumnum.f32(float, float)
declare float @llvm.nearbyint.f32(float)
declare i64 @llvm.objectsize.i64.p0(ptr, i1 immarg, i1 immarg, i1 immarg)
declare void @llvm.prefetch.p0(ptr, i32 immarg, i32 immarg, i32 immarg)
declare void @llvm.pseudoprobe(i64 immarg, i64 immarg, i32 immarg, i64 immarg)
declare ptr @llvm.ptr.annotation.p0.p0(ptr, ptr, ptr, i32, ptr)
declare float @llvm.rint.f32(float)
declare void @llvm.sideeffect()
declare i32 @llvm.ssa.copy.i32(i32)
declare void @llvm.var.annotation.p0.p0(ptr, ptr, ptr, i32, ptr)
