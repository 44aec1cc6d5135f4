define range(i8 0, 4) <2 x i8> @lanes(<2 x i8> noundef %v, i8 %x, i32 %i) {
  %sum = add nsw <2 x i8> %v, <i8 1, i8 -1>
  %half = lshr <2 x i8> %sum, splat (i8 1)
  %less = icmp ult <2 x i8> %half, <i8 undef, i8 poison>
  %pick = select <2 x i1> %less, <2 x i8> %v, <2 x i8> zeroinitializer
  %wide = zext <2 x i8> %pick to <2 x i16>
  %one = extractelement <2 x i8> %v, i32 %i
  %put = insertelement <2 x i8> poison, i8 %x, i64 0
  %all = shufflevector <2 x i8> %put, <2 x i8> poison, <4 x i32> zeroinitializer
  %mix = shufflevector <2 x i8> %v, <2 x i8> %put, <3 x i32> <i32 3, i32 poison, i32 0>
  %bits = bitcast <2 x i1> %less to i2
  %cut = bitcast <4 x i8> %all to <2 x half>
  %max = call <2 x i8> @llvm.smax.v2i8(<2 x i8> %v, <2 x i8> splat (i8 3))
  %add = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> %v)
  %mul = call i8 @llvm.vector.reduce.mul.v2i8(<2 x i8> %v)
  %and = call i8 @llvm.vector.reduce.and.v2i8(<2 x i8> %v)
  %or = call i8 @llvm.vector.reduce.or.v2i8(<2 x i8> %v)
  %xor = call i8 @llvm.vector.reduce.xor.v2i8(<2 x i8> %v)
  %umin = call i8 @llvm.vector.reduce.umin.v2i8(<2 x i8> %v)
  %umax = call i8 @llvm.vector.reduce.umax.v2i8(<2 x i8> %v)
  %smin = call i8 @llvm.vector.reduce.smin.v2i8(<2 x i8> %v)
  %smax = call i8 @llvm.vector.reduce.smax.v2i8(<2 x i8> %v)
  ret <2 x i8> %max
}

declare <2 x i8> @llvm.smax.v2i8(<2 x i8>, <2 x i8>)
declare i8 @llvm.vector.reduce.add.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.and.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.mul.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.or.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.smax.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.smin.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.umax.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.umin.v2i8(<2 x i8>)
declare i8 @llvm.vector.reduce.xor.v2i8(<2 x i8>)
