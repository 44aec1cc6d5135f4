target datalayout = "e-i64:64"
%struct.pair = type { i8, [2 x i32] }
%tight = type <{ i8, i32 }>

@count = dso_local global i32 7, align 4
@text = private unnamed_addr constant [5 x i8] c"a\22\0A\FF\00", align 1
@table = internal constant [2 x [2 x i16]] [[2 x i16] [i16 1, i16 -2], [2 x i16] zeroinitializer]
@pair = global %struct.pair { i8 undef, [2 x i32] [i32 1, i32 poison] }
@packed = global %tight <{ i8 1, i32 2 }>
@pointers = global [3 x ptr] [ptr null, ptr @later, ptr getelementptr inbounds nuw (i8, ptr @text, i64 2)]
@near = constant [1 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @near to i64)) to i32)]
@later = external global double
@vast = global [1000000000000 x i64] zeroinitializer

declare noalias ptr @malloc(i64 noundef) allocsize(0) allockind("alloc,uninitialized")

define nonnull align 4 ptr @access(ptr noalias captures(none) dereferenceable(8) %p, i64 %i) {
  %one = alloca %struct.pair, align 4
  %many = alloca i8, i64 %i
  call void @llvm.lifetime.start.p0(ptr %one)
  %field = getelementptr inbounds %struct.pair, ptr %one, i64 0, i32 1, i64 %i
  %same = getelementptr nusw nuw i8, ptr %p
  %a = load i32, ptr @count, align 4, !range !{i32 0, i32 -1}, !noundef !{}, !tbaa !3
  store volatile i32 %a, ptr %field, align 4, !tbaa !5
  %q = load volatile ptr, ptr %same, !nonnull !{}, !align !{i64 4}, !dereferenceable !{i64 8}
  %n = ptrtoint ptr %q to i64
  %mark = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %mark)
  %first = call ptr @llvm.load.relative.i64(ptr @near, i64 ptrtoint (ptr @text to i64))
  %r = inttoptr i64 %n to ptr
  %null = icmp eq ptr %r, null
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %one, ptr @pair, i64 12, i1 false)
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %q, i32 2, i1 true)
  call void @llvm.memset.p0.i64(ptr %many, i8 0, i64 %i, i1 false)
  call void @llvm.lifetime.end.p0(ptr %one)
  ret ptr getelementptr ([2 x [2 x i16]], ptr @table, i64 0, i64 1)
}

define void @by_value(ptr sret(%tight) initializes((0, 1), (2, 5)) %out, ptr byval([2 x i8]) captures(address, ret: provenance) %in) {
  %row = load [2 x i8], ptr %in
  %last = extractvalue [2 x i8] %row, 1
  %both = insertvalue [2 x i8] c"hi", i8 %last, 0
  store [2 x i8] %both, ptr %out
  ret void
}

declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare ptr @llvm.load.relative.i64(ptr, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1 immarg)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1 immarg)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg)
declare void @llvm.stackrestore.p0(ptr)
declare ptr @llvm.stacksave.p0()

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!"pair", !1, i64 0, !2, i64 4}
!5 = !{!4, !2, i64 4}
