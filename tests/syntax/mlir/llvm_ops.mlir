llvm.func @instructions(%a: i8, %b: i8) -> i8 {
  %number = llvm.mlir.constant(-1 : i8) : i8
  %yes = llvm.mlir.constant(true) : i1
  %undef = llvm.mlir.undef : i8
  %poison = llvm.mlir.poison : i8
  %zero = llvm.mlir.zero : i8
  %frozen = llvm.freeze %undef : i8
  %less = llvm.icmp "ult" %a, %b : i8
  %chosen = llvm.select %less, %a, %b : i1, i8
  %urem = llvm.urem %a, %b : i8
  %srem = llvm.srem %a, %b : i8
  %and = llvm.and %a, %b : i8
  %xor = llvm.xor %a, %b : i8
  %add = llvm.add %a, %b overflow<nsw> : i8
  %sub = llvm.sub %a, %b overflow<nuw> : i8
  %mul = llvm.mul %a, %b overflow<nsw, nuw> : i8
  %shl = llvm.shl %a, %b overflow<nuw> : i8
  %udiv = llvm.udiv exact %a, %b : i8
  %sdiv = llvm.sdiv exact %a, %b : i8
  %lshr = llvm.lshr exact %a, %b : i8
  %ashr = llvm.ashr exact %a, %b : i8
  %or = llvm.or disjoint %a, %b : i8
  %trunc = llvm.trunc %a overflow<nuw> : i8 to i4
  %zext = llvm.zext nneg %a : i8 to i16
  %sext = llvm.sext %a : i8 to i16
  %bitcast = llvm.bitcast %a : i8 to i8
  llvm.return %or : i8
}

llvm.func @intrinsics(%a: i16, %b: i16, %c: i1) -> !llvm.struct<(i16, i1)> {
  llvm.intr.assume %c : i1
  %expect = llvm.intr.expect %a, %b : i16
  %abs = "llvm.intr.abs"(%a) <{is_int_min_poison = true}> : (i16) -> i16
  %ctlz = "llvm.intr.ctlz"(%a) <{is_zero_poison = false}> : (i16) -> i16
  %cttz = "llvm.intr.cttz"(%a) <{is_zero_poison = true}> : (i16) -> i16
  %ctpop = llvm.intr.ctpop(%a) : (i16) -> i16
  %bitreverse = llvm.intr.bitreverse(%a) : (i16) -> i16
  %bswap = llvm.intr.bswap(%a) : (i16) -> i16
  %umin = llvm.intr.umin(%a, %b) : (i16, i16) -> i16
  %umax = llvm.intr.umax(%a, %b) : (i16, i16) -> i16
  %smin = llvm.intr.smin(%a, %b) : (i16, i16) -> i16
  %smax = llvm.intr.smax(%a, %b) : (i16, i16) -> i16
  %uadd.sat = llvm.intr.uadd.sat(%a, %b) : (i16, i16) -> i16
  %sadd.sat = llvm.intr.sadd.sat(%a, %b) : (i16, i16) -> i16
  %usub.sat = llvm.intr.usub.sat(%a, %b) : (i16, i16) -> i16
  %ssub.sat = llvm.intr.ssub.sat(%a, %b) : (i16, i16) -> i16
  %ushl.sat = llvm.intr.ushl.sat(%a, %b) : (i16, i16) -> i16
  %sshl.sat = llvm.intr.sshl.sat(%a, %b) : (i16, i16) -> i16
  %ucmp = llvm.intr.ucmp(%a, %b) : (i16, i16) -> i2
  %scmp = llvm.intr.scmp(%a, %b) : (i16, i16) -> i2
  %fshl = llvm.intr.fshl(%a, %b, %a) : (i16, i16, i16) -> i16
  %fshr = llvm.intr.fshr(%a, %b, %a) : (i16, i16, i16) -> i16
  %uadd = "llvm.intr.uadd.with.overflow"(%a, %b) : (i16, i16) -> !llvm.struct<(i16, i1)>
  %sadd = "llvm.intr.sadd.with.overflow"(%a, %b) : (i16, i16) -> !llvm.struct<(i16, i1)>
  %usub = "llvm.intr.usub.with.overflow"(%a, %b) : (i16, i16) -> !llvm.struct<(i16, i1)>
  %ssub = "llvm.intr.ssub.with.overflow"(%a, %b) : (i16, i16) -> !llvm.struct<(i16, i1)>
  %umul = "llvm.intr.umul.with.overflow"(%a, %b) : (i16, i16) -> !llvm.struct<(i16, i1)>
  %smul = "llvm.intr.smul.with.overflow"(%a, %b) : (i16, i16) -> !llvm.struct<(i16, i1)>
  %flag = llvm.extractvalue %uadd[1] : !llvm.struct<(i16, i1)>
  %pair = llvm.insertvalue %flag, %sadd[1] : !llvm.struct<(i16, i1)>
  llvm.intr.trap
  llvm.return %pair : !llvm.struct<(i16, i1)>
}
