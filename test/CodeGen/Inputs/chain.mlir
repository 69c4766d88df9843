// In launch form: tanh(log(x + 5)) * scale, with the two halves of every eight
// elements added up. Tests fill in the words in capitals.
module attributes {gpu.container_module, fuse.target = "CHIP"} {
  gpu.module @k0 {
    gpu.func @kernel(%in: !llvm.ptr {llvm.noalias, llvm.readonly, llvm.align = 16},
                     %out: !llvm.ptr {llvm.noalias, llvm.align = 16}, %scale: f32) kernel
        attributes {known_block_size = array<i32: THREADS, 1, 1>, fuse.schedule = "chain",
                    fuse.resident_workgroups = 4 : i32} {
      %threads = arith.constant THREADS : index
      %five = arith.constant dense<5.0> : vector<8xf32>
      %block = gpu.block_id x
      %thread = gpu.thread_id x
      %first = arith.muli %block, %threads overflow<nsw> : index
      %index = arith.addi %first, %thread overflow<nsw> : index
      %i = arith.index_cast %index : index to i64
      %from = llvm.getelementptr inbounds %in[%i] : (!llvm.ptr, i64) -> !llvm.ptr, vector<8xf32>
      %x = llvm.load %from {alignment = 16} : !llvm.ptr -> vector<8xf32>
      %shifted = arith.addf %x, %five : vector<8xf32>
      %log = math.log %shifted : vector<8xf32>
      %tanh = math.tanh %log : vector<8xf32>
      %scales = vector.broadcast %scale : f32 to vector<8xf32>
      %y = arith.mulf %tanh, %scales : vector<8xf32>
      %low = vector.extract_strided_slice %y {offsets = [0], sizes = [4], strides = [1]} : vector<8xf32> to vector<4xf32>
      %high = vector.shuffle %y, %y [4, 5, 6, 7] : vector<8xf32>, vector<8xf32>
      %sum = arith.addf %low, %high : vector<4xf32>
      %to = llvm.getelementptr inbounds %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, vector<4xf32>
      llvm.store %sum, %to {alignment = 16} : vector<4xf32>, !llvm.ptr
      gpu.return
    }
  }
  func.func @main(%x: memref<?xf32>, %scale: f32) -> memref<?xf32> attributes {fuse.traces = 1} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    %threads = arith.constant THREADS : index
    %size = memref.dim %x, %c0 : memref<?xf32>
    %tile = arith.muli %threads, %c8 : index
    %rest = arith.remui %size, %tile : index
    %whole = arith.cmpi eq, %rest, %c0 : index
    cf.assert %whole, "expected whole tiles"
    %half = arith.divui %size, %c2 : index
    %y = gpu.alloc(%half) : memref<?xf32>
    %blocks = arith.divui %size, %tile : index
    %xIndex = memref.extract_aligned_pointer_as_index %x : memref<?xf32> -> index
    %xAddress = arith.index_cast %xIndex : index to i64
    %in = llvm.inttoptr %xAddress : i64 to !llvm.ptr
    %yIndex = memref.extract_aligned_pointer_as_index %y : memref<?xf32> -> index
    %yAddress = arith.index_cast %yIndex : index to i64
    %out = llvm.inttoptr %yAddress : i64 to !llvm.ptr
    gpu.launch_func @k0::@kernel blocks in (%blocks, %c1, %c1) threads in (%threads, %c1, %c1)
        args(%in : !llvm.ptr, %out : !llvm.ptr, %scale : f32)
    return %y : memref<?xf32>
  }
}
