module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target] {
    func.func private @report(i32)

    gpu.func @places(%out: memref<4xindex>) kernel attributes {known_block_size = array<i32: 4, 2, 1>} {
      %lane = gpu.lane_id
      %bounded = gpu.lane_id upper_bound 32
      %x = gpu.thread_id x
      %y = gpu.thread_id y upper_bound 4
      %width = gpu.block_dim x
      %size = gpu.subgroup_size upper_bound 64 : index
      %which = gpu.subgroup_id : index
      %many = gpu.num_subgroups upper_bound 8 : index
      memref.store %size, %out[%x] : memref<4xindex>
      gpu.barrier
      gpu.return
    }

    gpu.func @trades(%a: i32, %b: vector<2xf32>, %vote: i1) -> i32 {
      %sum = gpu.subgroup_reduce add %a : (i32) -> i32
      %least = gpu.subgroup_reduce minsi %a uniform : (i32) -> i32
      %pair = gpu.subgroup_reduce xor %a cluster(size = 2) : (i32) -> i32
      %most = gpu.subgroup_reduce maxnumf %b uniform cluster(size = 2, stride = 2) : (vector<2xf32>) -> vector<2xf32>
      %other, %valid = gpu.shuffle xor %sum, %least, %pair : i32
      %row, %is_row = gpu.shuffle idx %b, %a, %a : vector<2xf32>
      %votes = rocdl.ballot %vote : i32
      func.call @report(%votes) : (i32) -> ()
      gpu.return %other : i32
    }
  }

  func.func @host() {
    return
  }
}
