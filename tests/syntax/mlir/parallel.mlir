func.func @reductions(%m: memref<8xf32>, %from: index, %to: index, %zero: f32, %k: i8) -> f32 {
  scf.parallel (%i, %j) = (%from, %from) to (%to, %to) step (%to, %from) {
  }
  %sum, %last = scf.parallel (%i) = (%from) to (%to) step (%from) init (%zero, %k) -> (f32, i8) {
    %x = memref.load %m[%i] : memref<8xf32>
    scf.reduce(%x, %k : f32, i8) {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      scf.reduce.return %c : f32
    }, {
    ^bb0(%a: i8, %b: i8):
      scf.reduce.return %b : i8
    }
  }
  return %sum : f32
}

func.func @slices(%t: tensor<8xf32>, %part: tensor<2xf32>, %n: index) -> tensor<8xf32> {
  scf.forall (%i, %j) in (4, %n) {
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  %r = scf.forall (%i) = (%n) to (8) step (2) shared_outs(%out = %t) -> (tensor<8xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return %r : tensor<8xf32>
}

func.func @blocks(%c: i1, %x: i8, %y: i8) -> i8 {
  scf.execute_region no_inline {
    scf.yield
  }
  %r = scf.execute_region -> (i8) {
    cf.cond_br %c, ^one, ^other
  ^one:
    scf.yield %x : i8
  ^other:
    scf.yield %y : i8
  }
  return %r : i8
}
