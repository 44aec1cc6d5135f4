define i8 @f(i3 noundef %way) {
entry:
  %pair = alloca { i8, i8 }
  %other = alloca i8
  store { i8, i8 } { i8 1, i8 2 }, ptr %pair
  store i8 3, ptr %other
  switch i3 %way, label %first [ i3 1, label %second
                                 i3 2, label %end.pair
                                 i3 3, label %end.other
                                 i3 4, label %set.pair
                                 i3 5, label %set.other ]
first:
  %p = getelementptr { i8, i8 }, ptr %pair, i32 0, i32 0
  br label %join
second:
  %q = getelementptr { i8, i8 }, ptr %pair, i32 0, i32 1
  br label %join
end.pair:
  call void @llvm.lifetime.end.p0(ptr %pair)
  br label %join
end.other:
  call void @llvm.lifetime.end.p0(ptr %other)
  br label %join
set.pair:
  store i8 4, ptr %pair
  br label %join
set.other:
  store i8 5, ptr %other
  br label %join
join:
  %at = phi ptr [ %p, %first ], [ %q, %second ], [ %other, %end.pair ], [ %pair, %end.other ],
                [ %pair, %set.pair ], [ %pair, %set.other ]
  %r = load i8, ptr %at
  ret i8 %r
}
