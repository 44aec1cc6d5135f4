func.func private @double(%t: tensor<2xi2>) -> tensor<2xi2> {
  %r = linalg.map ins(%t : tensor<2xi2>) outs(%t : tensor<2xi2>) (%e: i2, %old: i2) {
    %slot = memref.alloca() : memref<i2>
    memref.store %e, %slot[] : memref<i2>
    %again = memref.load %slot[] : memref<i2>
    %sum = arith.addi %e, %again : i2
    linalg.yield %sum : i2
  }
  return %r : tensor<2xi2>
}

func.func @f(%t: tensor<2xi2>, %c: i1) -> tensor<2xi2> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.addi %one, %one : index
  %open = tensor.extract_slice %t[%zero] [%two] [1] : tensor<2xi2> to tensor<?xi2>
  %none = arith.subi %open, %open : tensor<?xi2>
  %r = scf.for %i = %zero to %two step %one iter_args(%now = %t) -> tensor<2xi2> {
    %doubled = func.call @double(%now) : (tensor<2xi2>) -> tensor<2xi2>
    %e = tensor.extract %none[%i] : tensor<?xi2>
    %changed = tensor.insert %e into %now[%i] : tensor<2xi2>
    %next = scf.if %c -> tensor<2xi2> {
      scf.yield %doubled : tensor<2xi2>
    } else {
      scf.yield %changed : tensor<2xi2>
    }
    scf.yield %next : tensor<2xi2>
  }
  %either = arith.select %c, %r, %t : tensor<2xi2>
  return %either : tensor<2xi2>
}
