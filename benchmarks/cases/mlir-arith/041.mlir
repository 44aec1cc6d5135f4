// expect: refines
// The two shifts differ only where y is negative, and there the source returns poison.
func.func @src(%x: i3, %y: i3) -> i3 {
  %v1 = arith.constant 1 : i3
  %v2 = arith.shrsi %y, %v1 : i3
  %v3 = arith.remui %v2, %y : i3
  %v4 = arith.constant 2 : i3
  %v5 = arith.xori %v3, %v4 : i3
  %v6 = arith.cmpi ugt, %v5, %v2 : i3
  %v7 = arith.constant 3 : i3
  %v8 = arith.select %v6, %v7, %v5 : i3
  %v9 = arith.cmpi eq, %v8, %v5 : i3
  %v10 = ub.poison : i3
  %v11 = arith.select %v9, %v10, %v8 : i3
  return %v11 : i3
}

func.func @tgt(%x: i3, %y: i3) -> i3 {
  %v1 = arith.constant 1 : i3
  %v2 = arith.shrui %y, %v1 : i3
  %v3 = arith.remui %v2, %y : i3
  %v4 = arith.constant 2 : i3
  %v5 = arith.xori %v3, %v4 : i3
  %v6 = arith.cmpi ugt, %v5, %v2 : i3
  %v7 = arith.constant 3 : i3
  %v8 = arith.select %v6, %v7, %v5 : i3
  %v9 = arith.cmpi eq, %v8, %v5 : i3
  %v10 = ub.poison : i3
  %v11 = arith.select %v9, %v10, %v8 : i3
  return %v11 : i3
}
