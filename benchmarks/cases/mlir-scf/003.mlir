// expect: wrong
// The target's poison ^ poison is poison, and it divides by the sum.
func.func @src(%arg0: i3, %arg1: i3, %arg2: i2) -> i3 {
  %c0_i32 = arith.constant 0 : i32
  %c1_i32 = arith.constant 1 : i32
  %0 = arith.extui %arg2 : i2 to i32
  cf.br ^bb1(%c0_i32, %arg1 : i32, i3)
^bb1(%1: i32, %2: i3):  // 2 preds: ^bb0, ^bb2
  %3 = arith.cmpi slt, %1, %0 : i32
  cf.cond_br %3, ^bb2, ^bb3
^bb2:  // pred: ^bb1
  %4 = arith.addi %1, %c1_i32 : i32
  cf.br ^bb1(%4, %2 : i32, i3)
^bb3:  // pred: ^bb1
  %5 = arith.remui %2, %2 : i3
  %6 = arith.extui %arg2 : i2 to i32
  cf.br ^bb4(%c0_i32, %5 : i32, i3)
^bb4(%7: i32, %8: i3):  // 2 preds: ^bb3, ^bb5
  %9 = arith.cmpi slt, %7, %6 : i32
  cf.cond_br %9, ^bb5, ^bb6
^bb5:  // pred: ^bb4
  %10 = arith.andi %5, %arg0 : i3
  %11 = arith.andi %10, %2 : i3
  %12 = arith.addi %8, %11 overflow<nsw> : i3
  %13 = arith.addi %7, %c1_i32 : i32
  cf.br ^bb4(%13, %12 : i32, i3)
^bb6:  // pred: ^bb4
  return %8 : i3
}

func.func @tgt(%x: i3, %y: i3, %n: i2) -> i3 {
  %v1 = arith.constant 0 : i32
  %v2 = arith.constant 1 : i32
  %v3 = arith.extui %n : i2 to i32
  %v5 = scf.for %i4 = %v1 to %v3 step %v2 iter_args(%s4 = %y) -> (i3) : i32 {
    %v6 = ub.poison : i3
    %v7 = arith.andi %y, %v6 : i3
    %v8 = arith.xori %v7, %v7 : i3
    %v9 = arith.addi %s4, %v8 : i3
    scf.yield %v9 : i3
  }
  %v10 = arith.remui %v5, %v5 : i3
  %v11 = arith.constant 0 : i32
  %v12 = arith.constant 1 : i32
  %v13 = arith.extui %n : i2 to i32
  %v15 = scf.for %i14 = %v11 to %v13 step %v12 iter_args(%s14 = %v10) -> (i3) : i32 {
    %v16 = arith.andi %v10, %x : i3
    %v17 = arith.andi %v16, %v5 : i3
    %v18 = arith.addi %s14, %v17 : i3
    scf.yield %v18 : i3
  }
  return %v15 : i3
}
