// expect: wrong
// If y is poison, so is the target's v1 - v1, but the source returns 0.
func.func @src(%arg0: i4, %arg1: i4) -> i4 {
  %c0_i4 = arith.constant 0 : i4
  %0 = arith.divui %c0_i4, %arg0 : i4
  return %0 : i4
}

func.func @tgt(%x: i4, %y: i4) -> i4 {
  %v1 = arith.maxui %y, %y : i4
  %v2 = arith.subi %v1, %v1 overflow<nuw> : i4
  %v3 = arith.divui %v2, %x : i4
  return %v3 : i4
}
