%pair = type { i8, { i1, i4 } }

define i8 @arithmetic(i8 %x, i8 %y) {
  %a = add nuw nsw i8 %x, -128
  %b = sub nsw i8 %a, %y
  %c = mul nuw i8 %b, undef
  %d = udiv exact i8 %c, 3
  %e = sdiv exact i8 poison, %d
  %f = urem i8 %e, %y
  %g = srem i8 %f, %y
  %h = and i8 %g, 15
  %i = or disjoint i8 %h, 16
  %j = xor i8 %i, -1
  %k = shl nuw nsw i8 %j, 1
  %l = lshr exact i8 %k, 1
  %m = ashr exact i8 %l, 1
  ret i8 %m
}

define i128 @casts(i8 %x) {
  %narrow = trunc nuw nsw i8 %x to i3
  %wide = zext nneg i3 %narrow to i64
  %wider = sext i64 %wide to i128
  %same = bitcast i128 %wider to i128
  %less = icmp samesign ult i128 %same, 170141183460469231731687303715884105727
  %not = xor i1 %less, true
  %chosen = select i1 %not, i128 %same, i128 0
  %frozen = freeze i128 %chosen
  ret i128 %frozen
}

define %pair @structs(i8 %x, {} %nothing) {
  %a = insertvalue %pair { i8 1, { i1, i4 } { i1 true, i4 undef } }, i8 %x, 0
  %b = extractvalue %pair %a, 1, 1
  %c = insertvalue %pair zeroinitializer, i4 %b, 1, 1
  %d = select i1 undef, %pair %c, %pair poison
  ret %pair %d
}
