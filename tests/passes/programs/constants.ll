define <2 x i2> @f(<2 x i2> %v) {
  %less = fcmp olt float 1.0, 2.0
  %whole = fptosi float 1.0 to i2
  %real = sitofp i2 1 to float
  %back = fptosi float %real to i2
  %sum = add <2 x i2> <i2 1, i2 2>, <i2 2, i2 3>
  %kept = freeze <2 x i2> %sum
  %zero = sub <2 x i2> %v, %v
  %same = icmp eq <2 x i2> %zero, %zero
  %a = select <2 x i1> %same, <2 x i2> %kept, <2 x i2> %v
  %both = add i2 %whole, %back
  %b = insertelement <2 x i2> %a, i2 %both, i32 0
  %r = select i1 %less, <2 x i2> %b, <2 x i2> %v
  ret <2 x i2> %r
}
