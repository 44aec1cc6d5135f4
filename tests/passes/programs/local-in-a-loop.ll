; The second call must not see the poison that the first one left in its local.
declare void @see(i2)

define internal void @peek(i2 %x) {
  %v = alloca [2 x i2]
  %p = getelementptr i2, ptr %v, i64 1
  %old = load i2, ptr %p
  call void @see(i2 %old)
  store i2 poison, ptr %p
  ret void
}

define void @f(i2 %x) {
entry:
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %loop ]
  call void @peek(i2 %x)
  br i1 %again, label %loop, label %done
done:
  ret void
}
