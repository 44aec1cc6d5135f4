; expect: wrong
; The source loops forever at x = 0 and n = 3, where the target returns.
define i4 @src(i4 %x, i2 noundef %n) {
entry:
  %v1 = icmp ult i4 %x, -2
  br label %head
head:
  %i = phi i2 [ 0, %entry ], [ %i.next, %latch ]
  %sum = phi i4 [ 1, %entry ], [ %sum.next, %latch ]
  %more = icmp ule i2 %i, %n
  br i1 %more, label %body, label %done
body:
  %v2 = mul nsw i4 %x, 0
  br label %latch
latch:
  %sum.next = add nsw i4 %sum, %v2
  %i.next = add i2 %i, 1
  br label %head
done:
  ret i4 %sum
}

define i4 @tgt(i4 %x, i2 noundef %n) {
entry:
  %v1 = icmp ult i4 %x, -2
  br label %head
head:
  %i = phi i2 [ 0, %entry ], [ %i.next, %latch ]
  %sum = phi i4 [ 1, %entry ], [ %sum.next, %latch ]
  %more = icmp ult i2 %i, %n
  br i1 %more, label %body, label %done
body:
  %v2 = mul nsw i4 %x, 0
  br label %latch
latch:
  %sum.next = add nsw i4 %sum, %v2
  %i.next = add i2 %i, 1
  br label %head
done:
  ret i4 %sum
}
