; expect: wrong
; The call now sees %reading even when %valid is false, and its noundef turns an ignored poison into undefined behavior.

define i64 @src(i1 %valid, i64 %reading) {
  %value = select i1 %valid, i64 %reading, i64 9
  %out = call noundef i64 @llvm.umin.i64(i64 %value, i64 20)
  ret i64 %out
}

define i64 @tgt(i1 %valid, i64 %reading) {
  %capped = call noundef i64 @llvm.umin.i64(i64 %reading, i64 20)
  %out = select i1 %valid, i64 %capped, i64 9
  ret i64 %out
}

declare i64 @llvm.umin.i64(i64, i64)
