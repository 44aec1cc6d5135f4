func.func @tensors(%x: i8, %i: index, %t: tensor<4x?xi8>) -> tensor<4x?xi8> {
  %empty = tensor.empty(%i) : tensor<?x2xf32>
  %splat = tensor.splat %x[%i] : tensor<?xi8>
  %one = tensor.splat %x : tensor<i8>
  %pair = tensor.from_elements %x, %x : tensor<2xi8>
  %none = tensor.from_elements : tensor<0x3xi8>
  %only = tensor.extract %one[] : tensor<i8>
  %changed = tensor.insert %only into %t[%i, %i] : tensor<4x?xi8>
  %size = tensor.dim %t, %i : tensor<4x?xi8>
  %known = tensor.cast %splat : tensor<?xi8> to tensor<2xi8>
  %row = tensor.extract_slice %t[1, %i] [1, %size] [1, -1] : tensor<4x?xi8> to tensor<?xi8>
  %all = tensor.insert_slice %pair into %changed[0, %i] [2, 1] [%i, 0] : tensor<2xi8> into tensor<4x?xi8>
  %less = arith.cmpi slt, %pair, %known : tensor<2xi8>
  %least = arith.select %less, %pair, %known : tensor<2xi1>, tensor<2xi8>
  %wide = arith.extsi %least : tensor<2xi8> to tensor<2xi16>
  return %all : tensor<4x?xi8>
}

func.func @memrefs(%i: index, %m: memref<4x4xi8>) {
  %heap = memref.alloc(%i) {alignment = 64 : i64} : memref<?xi8>
  %stack = memref.alloca() : memref<2xi8>
  %x = memref.load %m[%i, %i] : memref<4x4xi8>
  memref.store %x, %heap[%i] : memref<?xi8>
  memref.copy %heap, %stack : memref<?xi8> to memref<2xi8>
  %size = memref.dim %heap, %i : memref<?xi8>
  %fixed = memref.realloc %heap : memref<?xi8> to memref<8xi8>
  %grown = memref.realloc %fixed(%size) : memref<8xi8> to memref<?xi8>
  %column = memref.subview %m[0, %i] [2, 1] [2, 1] : memref<4x4xi8> to memref<2xi8, strided<[8], offset: ?>>
  %known = memref.cast %column : memref<2xi8, strided<[8], offset: ?>> to memref<?xi8, strided<[?], offset: 1>>
  %same = memref.reinterpret_cast %stack to offset: [1], sizes: [%i, 3], strides: [0, 0] : memref<2xi8> to memref<?x3xi8, strided<[0, 0], offset: 1>>
  memref.dealloc %grown : memref<?xi8>
  return
}

func.func @reshapes(%i: index, %x: i8, %t: tensor<?x4xi8>, %m: memref<?x4xi8>) {
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<?x4xi8> into tensor<?xi8>
  %cut = tensor.expand_shape %t [[0, 1], [2]] output_shape [%i, 2, 4] : tensor<?x4xi8> into tensor<?x2x4xi8>
  %row = memref.collapse_shape %m [[0, 1]] : memref<?x4xi8> into memref<?xi8>
  %rows = memref.expand_shape %row [[0, 1]] output_shape [2, %i] : memref<?xi8> into memref<2x?xi8>
  %padded = tensor.pad %t nofold low[%i, 0] high[1, 2] {
  ^bb0(%j: index, %k: index):
    tensor.yield %x : i8
  } : tensor<?x4xi8> to tensor<?x6xi8>
  %joined = tensor.concat dim(1) %t, %padded : (tensor<?x4xi8>, tensor<?x6xi8>) -> tensor<?x10xi8>
  %parts:4 = memref.extract_strided_metadata %row : memref<?xi8> -> memref<i8>, index, index, index
  %two = tensor.rank %t : tensor<?x4xi8>
  %one = memref.rank %row : memref<?xi8>
  return
}
