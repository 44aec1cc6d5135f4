func.func @lanes(%a: i8, %i: index, %v: vector<4xi8>, %z: vector<f32>) {
  %grid = vector.broadcast %v : vector<4xi8> to vector<2x4xi8>
  %pair = vector.from_elements %a, %a : vector<2xi8>
  %x, %y = vector.to_elements %pair : vector<2xi8>
  %count = vector.step : vector<4xindex>
  %square = vector.shape_cast %v : vector<4xi8> to vector<2x2xi8>
  %turned = vector.transpose %grid, [1, 0] : vector<2x4xi8> to vector<4x2xi8>
  %mixed = vector.shuffle %v, %pair [5, -1, 0] : vector<4xi8>, vector<2xi8>
  %one = vector.extract %grid[1, %i] : i8 from vector<2x4xi8>
  %only = vector.extract %z[] : f32 from vector<f32>
  %changed = vector.insert %v, %grid[%i] : vector<4xi8> into vector<2x4xi8>
  vector.print %changed : vector<2x4xi8>
  vector.print %only : f32
  return
}

func.func @masks(%a: f32, %i: index, %v: vector<4xf32>, %grid: vector<2x4xf32>) {
  %some = vector.create_mask %i : vector<4xi1>
  %corner = vector.constant_mask [1, 3] : vector<2x4xi1>
  %sum = vector.reduction <add>, %v, %a fastmath<nnan,ninf> : vector<4xf32> into f32
  %most = vector.mask %some { vector.reduction <maxnumf>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %columns = vector.mask %corner {
    %named = vector.multi_reduction <mul>, %grid, %v [0] : vector<2x4xf32> to vector<4xf32>
    vector.yield %named : vector<4xf32>
  } : vector<2x4xi1> -> vector<4xf32>
  %same = vector.mask %some { vector.yield %sum : f32 } : vector<4xi1> -> f32
  return
}

func.func @memory(%m: memref<4x?xi8>, %t: tensor<?xi8>, %i: index, %a: i8, %on: vector<4xi1>) {
  %v = vector.load %m[%i, %i] : memref<4x?xi8>, vector<4xi8>
  vector.store %v, %m[%i, %i] : memref<4x?xi8>, vector<4xi8>
  %some = vector.maskedload %m[%i, %i], %on, %v : memref<4x?xi8>, vector<4xi1>, vector<4xi8> into vector<4xi8>
  vector.maskedstore %m[%i, %i], %on, %some : memref<4x?xi8>, vector<4xi1>, vector<4xi8>
  %rows = vector.transfer_read %m[%i, %i], %a, %on {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d0)>} : memref<4x?xi8>, vector<2x4xi8>
  %read = vector.mask %on, %v {
    %inside = vector.transfer_read %t[%i], %a : tensor<?xi8>, vector<4xi8>
    vector.yield %inside : vector<4xi8>
  } : vector<4xi1> -> vector<4xi8>
  %written = vector.transfer_write %v, %t[%i], %on : vector<4xi8>, tensor<?xi8>
  vector.mask %on {
    vector.transfer_write %v, %m[%i, %i] {in_bounds = [true]} : vector<4xi8>, memref<4x?xi8>
  } : vector<4xi1>
  return
}

func.func @slices(%v: vector<4xi8>, %w: vector<2x4xi8>, %f: vector<2xf32>) {
  %woven = vector.interleave %v, %v : vector<4xi8> -> vector<8xi8>
  %even, %odd = vector.deinterleave %w : vector<2x4xi8> -> vector<2x2xi8>
  %part = vector.extract_strided_slice %w {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xi8> to vector<1x4xi8>
  %whole = vector.insert_strided_slice %v, %w {offsets = [1, 0], strides = [1]} : vector<4xi8> into vector<2x4xi8>
  %bits = vector.bitcast %w : vector<2x4xi8> to vector<2x2xi16>
  %fused = vector.fma %f, %f, %f : vector<2xf32>
  return
}
