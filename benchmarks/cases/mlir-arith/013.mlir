// expect: wrong
// If y is poison, so is the target's (y + y) * 0, but the source returns 3.
func.func @src(%arg0: i3, %arg1: i3) -> i3 {
  %c3_i3 = arith.constant 3 : i3
  return %c3_i3 : i3
}

func.func @tgt(%x: i3, %y: i3) -> i3 {
  %v1 = arith.addi %y, %y : i3
  %v2 = arith.constant 0 : i3
  %v3 = arith.muli %v1, %v2 : i3
  %v4 = arith.constant 3 : i3
  %v5 = arith.ori %v3, %v4 : i3
  %v6 = arith.constant 3 : i3
  %v7 = arith.maxsi %v5, %v6 : i3
  return %v7 : i3
}
