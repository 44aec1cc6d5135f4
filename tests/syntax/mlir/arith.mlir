func.func @plain(%a: i8, %b: i8) -> (i8, i1) {
  %yes = arith.constant true
  %least = arith.constant -128 : i8
  %size = arith.constant -9223372036854775808 : index
  %wide = arith.constant 1267650600228229401496703205376 : i128
  %addi = arith.addi %a, %b : i8
  %subi = arith.subi %a, %b : i8
  %muli = arith.muli %a, %b : i8
  %minui = arith.minui %a, %b : i8
  %maxui = arith.maxui %a, %b : i8
  %minsi = arith.minsi %a, %b : i8
  %maxsi = arith.maxsi %a, %b : i8
  %divui = arith.divui %a, %b : i8
  %divsi = arith.divsi %a, %b : i8
  %ceildivui = arith.ceildivui %a, %b : i8
  %ceildivsi = arith.ceildivsi %a, %b : i8
  %floordivsi = arith.floordivsi %a, %b : i8
  %remui = arith.remui %a, %b : i8
  %remsi = arith.remsi %a, %b : i8
  %andi = arith.andi %a, %b : i8
  %ori = arith.ori %a, %b : i8
  %xori = arith.xori %a, %b : i8
  %shli = arith.shli %a, %b : i8
  %shrui = arith.shrui %a, %b : i8
  %shrsi = arith.shrsi %a, %b : i8
  %eq = arith.cmpi eq, %a, %b : i8
  %ne = arith.cmpi ne, %a, %b : i8
  %slt = arith.cmpi slt, %a, %b : i8
  %sle = arith.cmpi sle, %a, %b : i8
  %sgt = arith.cmpi sgt, %a, %b : i8
  %sge = arith.cmpi sge, %a, %b : i8
  %ult = arith.cmpi ult, %a, %b : i8
  %ule = arith.cmpi ule, %a, %b : i8
  %ugt = arith.cmpi ugt, %a, %b : i8
  %uge = arith.cmpi uge, %a, %b : i8
  %chosen = arith.select %yes, %a, %b : i8
  %sum, %carry = arith.addui_extended %a, %b : i8, i1
  %product:2 = arith.mului_extended %a, %b : i8
  %low, %high = arith.mulsi_extended %product#0, %product#1 : i8
  %poison = ub.poison : i8
  return %high, %carry : i8, i1
}

func.func @flags(%a: i8, %b: i8) {
  %addi = arith.addi %a, %b overflow<nsw> : i8
  %subi = arith.subi %a, %b overflow<nuw> : i8
  %muli = arith.muli %a, %b overflow<nsw, nuw> : i8
  %shli = arith.shli %a, %b overflow<nuw> : i8
  %divui = arith.divui %a, %b exact : i8
  %divsi = arith.divsi %a, %b exact : i8
  %shrui = arith.shrui %a, %b exact : i8
  %shrsi = arith.shrsi %a, %b exact : i8
  %trunci = arith.trunci %a overflow<nsw> : i8 to i4
  return
}

func.func @casts(%a: i8) {
  %trunci = arith.trunci %a : i8 to i1
  %extui = arith.extui %a : i8 to i9
  %extsi = arith.extsi %a : i8 to i64
  %bitcast = arith.bitcast %a : i8 to i8
  %index_cast = arith.index_cast %a : i8 to index
  %index_castui = arith.index_castui %a : i8 to index
  return
}
