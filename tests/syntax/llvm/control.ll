declare void @print(i8 noundef zeroext) nounwind willreturn memory(inaccessiblemem: write)

define internal fastcc noundef range(i8 -3, 5) i8 @"odd name\22"(i8 returned %"a b") unnamed_addr {
"first block":
  ret i8 %"a b"
}

define i8 @loop(i8 %n) mustprogress {
entry:
  br label %head
exit:
  %r = call fastcc noundef i8 @"odd name\22"(i8 noundef %next) nounwind
  ret i8 %r
head:
  %i = phi i8 [ 0, %entry ], [ %next, %head ]
  %old = phi i8 [ undef, %entry ], [ %i, %head ]
  call void @print(i8 %old)
  %next = add i8 %i, 1
  %done = icmp eq i8 %next, %n
  br i1 %done, label %exit, label %head, !llvm.loop !0
}

define i8 @numbered(i8 %0) {
  switch i8 %0, label %3 [ i8 -1, label %2  i8 1, label %3  i8 2, label %3 ]
2:
  unreachable
3:
  %4 = phi i8 [ 7, %1 ], [ 7, %1 ], [ 7, %1 ]
  switch i8 %4, label %7 []
7:
  ret i8 %4
}

define void @nothing() {
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
