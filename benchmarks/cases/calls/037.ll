; expect: wrong
; If total returns undef, the sum of two calls may be odd, but twice one call is even.
define i32 @src(i32 noundef %x, ptr %p, ptr noundef %q) {
entry:
  %v1 = getelementptr inbounds nuw i8, ptr %p, i64 4
  store i32 %x, ptr %v1, align 8
  %v2 = call i32 @hash(i32 %x)
  %v3 = xor i32 %v2, %x
  %v4 = call i32 @total()
  %reass.add = shl i32 %v4, 1
  %v7 = add i32 %v3, %reass.add
  ret i32 %v7
}

declare i32 @hash(i32) #0

declare i32 @total() #1

define i32 @tgt(i32 noundef %x, ptr %p, ptr noundef %q) {
entry:
  %v1 = getelementptr inbounds i32, ptr %p, i64 1
  store i32 %x, ptr %v1, align 4
  %v2 = call i32 @hash(i32 %x)
  %v3 = xor i32 %v2, %x
  %v4 = call i32 @total()
  %v5 = add i32 %v4, %v3
  %v6 = call i32 @total()
  %v7 = add i32 %v6, %v5
  ret i32 %v7
}

attributes #0 = { nounwind willreturn memory(none) }
attributes #1 = { nounwind willreturn memory(read) }
