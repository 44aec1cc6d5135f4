func.func @products(%a: vector<2x3xi8>, %v: vector<3xi8>, %w: vector<2xi8>, %x: i8) {
  %0 = vector.contract {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} %a, %v, %w {kind = #vector.kind<maxsi>} : vector<2x3xi8>, vector<3xi8> into vector<2xi8>
  %1 = vector.outerproduct %w, %v, %a {kind = #vector.kind<xor>} : vector<2xi8>, vector<3xi8>
  %2 = vector.outerproduct %w, %x : vector<2xi8>, i8
  %3:2 = vector.scan <mul>, %a, %w {inclusive = false, reduction_dim = 1 : i64} : vector<2x3xi8>, vector<2xi8>
  %4 = test.reflect_bounds {smax = 3 : i64, smin = -1 : i64, umax = 255 : i64, umin = 0 : i64} %x : i8
  return
}

func.func @gathers(%m: memref<4xi8>, %i: index, %on: vector<2xi1>, %v: vector<2xi8>) {
  %0 = vector.gather %m[%i] [%v], %on, %v : memref<4xi8>, vector<2xi8>, vector<2xi1>, vector<2xi8> into vector<2xi8>
  vector.scatter %m[%i] [%v], %on, %v : memref<4xi8>, vector<2xi8>, vector<2xi1>, vector<2xi8>
  %1 = vector.expandload %m[%i], %on, %v : memref<4xi8>, vector<2xi1>, vector<2xi8> into vector<2xi8>
  vector.compressstore %m[%i], %on, %v : memref<4xi8>, vector<2xi1>, vector<2xi8>
  return
}
