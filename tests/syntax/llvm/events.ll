@table = constant [1 x ptr] [ptr @events]

declare void @log(i8, ...)

define i8 @events(ptr %p, i8 %x) {
  %a = load atomic volatile i8, ptr %p syncscope("agent") acquire, align 1
  store atomic i8 %a, ptr %p release, align 1
  %b = atomicrmw umax ptr %p, i8 %x seq_cst, align 1
  %c = cmpxchg weak ptr %p, i8 %b, i8 %x acq_rel monotonic, align 1
  fence seq_cst
  call void (i8, ...) @log(i8 %a, ptr inttoptr (i64 16 to ptr))
  %r = call fastcc noundef i8 %p(i8 signext %x)
  ret i8 %r
}
