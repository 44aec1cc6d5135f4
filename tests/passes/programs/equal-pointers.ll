@g = global i8 0

define i8 @f(i1 noundef %c) {
entry:
  %a = alloca i8
  %end = select i1 %c, ptr %a, ptr @g
  %same = icmp eq ptr %end, %a
  br i1 %same, label %yes, label %no
yes:
  store i8 1, ptr %end
  br label %no
no:
  %r = load i8, ptr %end
  ret i8 %r
}
