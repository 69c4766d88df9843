// In launch form: uses every kind of op that the loop generator may emit. Adds
// a table to the running sums of four rows, reversed through workgroup memory.
// A negative `%rows` is a fault. Tests fill in the words in capitals.
module attributes {gpu.container_module, fuse.target = "CHIP"} {
  gpu.module @k0 {
    gpu.func @kernel(%in: !llvm.ptr {llvm.readonly}, %table: !llvm.ptr {llvm.readonly},
                     %out: !llvm.ptr, %fault: !llvm.ptr, %rows: i32)
        workgroup(%tile: memref<8xbf16, #gpu.address_space<workgroup>>) kernel
        attributes {known_block_size = array<i32: 1, 1, 1>} {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %code = arith.constant 7 : i32
      %zero = arith.constant dense<0.0> : vector<4xbf16>
      %bad = arith.cmpi slt, %rows, %c0 : i32
      scf.if %bad {
        llvm.store %code, %fault : i32, !llvm.ptr
      }
      %sum = scf.for %row = %c0 to %rows step %c1 iter_args(%partial = %zero) -> vector<4xbf16> : i32 {
        %at = llvm.getelementptr %in[%row] : (!llvm.ptr, i32) -> !llvm.ptr, vector<4xbf16>
        %x = llvm.load %at {alignment = 8, nontemporal} : !llvm.ptr -> vector<4xbf16>
        %next = arith.addf %partial, %x : vector<4xbf16>
        scf.yield %next : vector<4xbf16>
      }
      %thread = gpu.thread_id x
      vector.store %sum, %tile[%thread] : memref<8xbf16, #gpu.address_space<workgroup>>, vector<4xbf16>
      gpu.barrier
      %back = vector.load %tile[%thread] : memref<8xbf16, #gpu.address_space<workgroup>>, vector<4xbf16>
      %a = memref.load %tile[%thread] : memref<8xbf16, #gpu.address_space<workgroup>>
      %b = vector.extract %back[1] : bf16 from vector<4xbf16>
      %c = vector.extract %back[2] : bf16 from vector<4xbf16>
      %d = vector.extract %back[3] : bf16 from vector<4xbf16>
      %three = vector.from_elements %d, %c, %b, %b : vector<4xbf16>
      %reversed = vector.insert %a, %three[3] : bf16 into vector<4xbf16>
      %wide = arith.extf %reversed : vector<4xbf16> to vector<4xf32>
      %lanes = vector.step : vector<4xindex>
      %indices = arith.index_cast %lanes : vector<4xindex> to vector<4xi32>
      %bits = llvm.load %table invariant {alignment = 16} : !llvm.ptr -> vector<2xi64>
      %offsets = vector.bitcast %bits : vector<2xi64> to vector<4xi32>
      %whole = arith.ceildivsi %offsets, %offsets : vector<4xi32>
      %scaled = arith.muli %indices, %offsets : vector<4xi32>
      %counts = arith.addi %scaled, %whole : vector<4xi32>
      %addend = arith.sitofp %counts : vector<4xi32> to vector<4xf32>
      %y = arith.addf %wide, %addend : vector<4xf32>
      llvm.store %y, %out {alignment = 16, nontemporal} : vector<4xf32>, !llvm.ptr
      gpu.return
    }
  }
  memref.global "private" constant @table : memref<4xi32> = dense<100> {alignment = 16}
  memref.global "private" @fuse_fault : memref<i32> = dense<0>
  func.func @main(%x: memref<4x4xbf16>, %rows: i32) -> memref<4xf32>
      attributes {fuse.traces = 1, fuse.faults = {"7" = "too few rows"}} {
    %one = arith.constant 1 : index
    %y = gpu.alloc() : memref<4xf32>
    %t = memref.get_global @table : memref<4xi32>
    %f = memref.get_global @fuse_fault : memref<i32>
    %x0 = memref.extract_aligned_pointer_as_index %x : memref<4x4xbf16> -> index
    %t0 = memref.extract_aligned_pointer_as_index %t : memref<4xi32> -> index
    %y0 = memref.extract_aligned_pointer_as_index %y : memref<4xf32> -> index
    %f0 = memref.extract_aligned_pointer_as_index %f : memref<i32> -> index
    %mask = arith.constant -16 : index
    %aligned = arith.andi %x0, %mask : index
    %x1 = arith.index_cast %aligned : index to i64
    %t1 = arith.index_cast %t0 : index to i64
    %y1 = arith.index_cast %y0 : index to i64
    %f1 = arith.index_cast %f0 : index to i64
    %in = llvm.inttoptr %x1 : i64 to !llvm.ptr
    %table = llvm.inttoptr %t1 : i64 to !llvm.ptr
    %out = llvm.inttoptr %y1 : i64 to !llvm.ptr
    %fault = llvm.inttoptr %f1 : i64 to !llvm.ptr
    gpu.launch_func @k0::@kernel blocks in (%one, %one, %one) threads in (%one, %one, %one)
        args(%in : !llvm.ptr, %table : !llvm.ptr, %out : !llvm.ptr, %fault : !llvm.ptr, %rows : i32)
    return %y : memref<4xf32>
  }
}
