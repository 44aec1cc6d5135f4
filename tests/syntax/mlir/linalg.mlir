func.func @named(%a: tensor<2x3xi8>, %b: tensor<3x2xi8>, %v: tensor<3xi8>, %x: i8) -> (tensor<2x2xi8>, tensor<2xi8>, tensor<i8>, tensor<3x2xi8>, tensor<2x3xi8>) {
  %square = tensor.empty() : tensor<2x2xi8>
  %filled = linalg.fill ins(%x : i8) outs(%square : tensor<2x2xi8>) -> tensor<2x2xi8>
  %copied = linalg.copy ins(%filled : tensor<2x2xi8>) outs(%square : tensor<2x2xi8>) -> tensor<2x2xi8>
  %product = linalg.matmul ins(%a, %b : tensor<2x3xi8>, tensor<3x2xi8>) outs(%copied : tensor<2x2xi8>) -> tensor<2x2xi8>
  %column = tensor.splat %x : tensor<2xi8>
  %applied = linalg.matvec ins(%a, %v : tensor<2x3xi8>, tensor<3xi8>) outs(%column : tensor<2xi8>) -> tensor<2xi8>
  %one = tensor.splat %x : tensor<i8>
  %dot = linalg.dot ins(%v, %v : tensor<3xi8>, tensor<3xi8>) outs(%one : tensor<i8>) -> tensor<i8>
  %flipped = linalg.transpose ins(%a : tensor<2x3xi8>) outs(%b : tensor<3x2xi8>) permutation = [1, 0]
  %rows = linalg.broadcast ins(%v : tensor<3xi8>) outs(%a : tensor<2x3xi8>) dimensions = [0]
  return %product, %applied, %dot, %flipped, %rows : tensor<2x2xi8>, tensor<2xi8>, tensor<i8>, tensor<3x2xi8>, tensor<2x3xi8>
}

func.func @bodies(%v: tensor<3xindex>, %start: tensor<index>) -> tensor<index> {
  %made = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<3xindex>
  %mapped = linalg.map ins(%made : tensor<3xindex>) outs(%v : tensor<3xindex>) (%e: index, %old: index) {
    %at = linalg.index 0 : index
    %sum = arith.addi %e, %at : index
    linalg.yield %sum : index
  }
  %mixed = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%mapped : tensor<3xindex>) outs(%v : tensor<3xindex>) {
  ^bb0(%in: index, %out: index):
    %both = arith.muli %in, %out : index
    linalg.yield %both : index
  } -> tensor<3xindex>
  %total = linalg.reduce { arith.addi } ins(%mixed : tensor<3xindex>) outs(%start : tensor<index>) dimensions = [0]
  return %total : tensor<index>
}

func.func @witnesses(%t: tensor<?xi8>, %c: i1, %x: i8) -> i8 {
  %own = shape.shape_of %t : tensor<?xi8> -> !shape.shape
  %wanted = shape.const_shape [3] : !shape.shape
  %equal = shape.cstr_eq %own, %wanted : !shape.shape, !shape.shape
  %fits = shape.cstr_broadcastable %own, %wanted : !shape.shape, !shape.shape
  %holds = shape.cstr_require %c, "it must hold"
  %given = shape.const_witness true
  %all = shape.assuming_all %equal, %fits, %holds, %given
  %r = shape.assuming %all -> (i8) {
    shape.assuming_yield %x : i8
  }
  return %r : i8
}
