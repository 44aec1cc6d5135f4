func.func @indices(%i: index, %n: index) -> index {
  %a = affine.linearize_index [%i, %n] by (4) : index
  %b = affine.linearize_index disjoint [%a, %i, %n] by (2, %n, 5) : index
  %row, %column = affine.delinearize_index %b into (3, %n) : index, index
  %at:3 = affine.delinearize_index %row into (%column, 4) : index, index, index
  return %at#2 : index
}

func.func @loops(%m: memref<8x8xf32>, %n: index, %zero: f32) -> f32 {
  affine.for %i = -2 to %n {
    affine.for %j = max affine_map<(d0) -> (d0, 0)>(%i) to min affine_map<(d0)[s0] -> (d0 + 4, s0)>(%i)[%n] step 2 {
      %x = affine.load %m[%i floordiv 2, %j + symbol(%n)] : memref<8x8xf32>
      affine.store %x, %m[%j, 0] : memref<8x8xf32>
      affine.prefetch %m[%j + 1, 0], write, locality<1>, data : memref<8x8xf32>
      %v = affine.vector_load %m[%i, 4] : memref<8x8xf32>, vector<4xf32>
      affine.vector_store %v, %m[%i, 0] : memref<8x8xf32>, vector<4xf32>
    }
  }
  %sum = affine.for %i = 0 to affine_map<()[s0] -> (s0 - 1)>()[%n] iter_args(%total = %zero) -> (f32) {
    affine.if affine_set<(d0) : (d0 mod 2 == 0)>(%i) {
      affine.store %total, %m[0, 0] : memref<8x8xf32>
    }
    %next = affine.if affine_set<(d0)[s0] : (d0 - 1 >= 0, d0 - s0 >= 0)>(%i)[%n] -> (f32) {
      affine.yield %total : f32
    } else {
      affine.yield %zero : f32
    }
    affine.yield %next : f32
  }
  return %sum : f32
}

func.func @parallel(%m: memref<8x8xf32>, %n: index, %k: i8) -> f32 {
  affine.parallel (%i) = (0) to (8) {
  }
  %sum, %most = affine.parallel (%i, %j) = (0, max(symbol(%n), 1)) to (min(symbol(%n) + 2, 8), 8) step (2, 1) reduce ("addf", "addi") -> (f32, i8) {
    %x = affine.load %m[%i, %j] : memref<8x8xf32>
    affine.yield %x, %k : f32, i8
  }
  return %sum : f32
}
