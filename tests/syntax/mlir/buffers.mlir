memref.global "private" constant @table : memref<2xi8> = dense<[1, 2]> {alignment = 8}
memref.global @fresh : memref<i8> = uninitialized
memref.global "private" @elsewhere : memref<2x2xf32>

func.func @buffers(%i: index, %x: i8, %b: i1, %t: tensor<2x3xi8>, %d: tensor<?xi8>, %m: memref<2x3xi8>, %n: memref<?xi8>, %s: memref<2x3xi8, strided<[8, 2], offset: ?>>, %far: memref<?xi8, 3>, %sizes: tensor<2xi32>, %listed: memref<2xindex>, %tiles: tensor<2x2x2xi8>, %at: tensor<4x1xi32>, %rows: tensor<4x3xi8>) {
  %0 = memref.get_global @table : memref<2xi8>
  %1 = memref.get_global @fresh : memref<i8>
  %2 = memref.get_global @elsewhere : memref<2x2xf32>
  %3 = memref.alloc() : memref<2xi8, #gpu.address_space<workgroup>>
  %4 = memref.alloc() : memref<2xi8, 1>
  %5 = memref.alloc(%i) [%i] : memref<?xi8, strided<[?]>, "near">
  %6 = memref.memory_space_cast %n : memref<?xi8> to memref<?xi8, 3>
  memref.copy %far, %n : memref<?xi8, 3> to memref<?xi8>
  %7 = memref.subview %far[0] [1] [1] : memref<?xi8, 3> to memref<1xi8, strided<[1]>, 3>
  %8:4 = memref.extract_strided_metadata %far : memref<?xi8, 3> -> memref<i8, 3>, index, index, index
  %9 = memref.view %n[%i][%i] : memref<?xi8> to memref<?x2xf32>
  %10 = memref.transpose %m (d0, d1) -> (d1, d0) : memref<2x3xi8> to memref<3x2xi8, strided<[1, 3]>>
  %11 = memref.expand_shape %s [[0, 1], [2]] output_shape [2, 1, 3] : memref<2x3xi8, strided<[8, 2], offset: ?>> into memref<2x1x3xi8, strided<[8, 8, 2], offset: ?>>
  %12 = memref.reshape %m(%listed) : (memref<2x3xi8>, memref<2xindex>) -> memref<?x2xi8>
  %13 = tensor.reshape %t(%sizes) : (tensor<2x3xi8>, tensor<2xi32>) -> tensor<3x2xi8>
  %14 = tensor.bitcast %sizes : tensor<2xi32> to tensor<?xf32>
  %15 = tensor.gather %t[%at] gather_dims([1]) unique : (tensor<2x3xi8>, tensor<4x1xi32>) -> tensor<4x2xi8>
  %16 = memref.assume_alignment %n, 16 : memref<?xi8>
  memref.prefetch %n[%i], write, locality<2>, instr : memref<?xi8>
  %17 = memref.atomic_rmw maxu %x, %n[%i] : (i8, memref<?xi8>) -> i8
  %18 = memref.generic_atomic_rmw %n[%i] : memref<?xi8> {
  ^b(%old: i8):
    memref.atomic_yield %old : i8
  }
  memref.alloca_scope {
    %a = memref.alloca() : memref<i8>
  }
  %19 = memref.alloca_scope -> (i8) {
    memref.alloca_scope.return %x : i8
  }
  %20 = linalg.pack %t padding_value(%x : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %tiles : tensor<2x3xi8> -> tensor<2x2x2xi8>
  %21 = linalg.unpack %tiles inner_dims_pos = [1] inner_tiles = [2] into %t : tensor<2x2x2xi8> -> tensor<2x3xi8>
  %22 = bufferization.to_tensor %s restrict writable : memref<2x3xi8, strided<[8, 2], offset: ?>> to tensor<2x3xi8>
  %23 = bufferization.to_buffer %t read_only : tensor<2x3xi8> to memref<2x3xi8, strided<[8, 2], offset: ?>>
  %24 = bufferization.alloc_tensor(%i) {memory_space = 1 : i64} : tensor<?xi8>
  %25 = bufferization.alloc_tensor() copy(%d) : tensor<?xi8>
  bufferization.dealloc_tensor %d : tensor<?xi8>
  %26 = bufferization.materialize_in_destination %d in %d : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>
  bufferization.materialize_in_destination %d in restrict writable %n : (tensor<?xi8>, memref<?xi8>) -> ()
  %27 = bufferization.clone %n : memref<?xi8> to memref<2xi8>
  bufferization.dealloc
  %28 = bufferization.dealloc(%n, %m : memref<?xi8>, memref<2x3xi8>) if(%b, %b) retain(%n : memref<?xi8>)
  %29 = tensor.scatter %rows into %t[%at] scatter_dims([0]) unique : (tensor<4x3xi8>, tensor<2x3xi8>, tensor<4x1xi32>) -> tensor<2x3xi8>
  return
}
