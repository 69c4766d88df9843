// RUN: fuse-opt %s --fuse-decompose --fuse-reduce-on-read=explain --fuse-schedule="target=sm_90 explain" -o /dev/null 2>&1 | FileCheck %s

!t = tensor<1000x1000xf32>

// CHECK: remark: trace 0: 2 ops (exp, reduce, addf); reads 4 MB from 1 tensors, writes 4 kB to 1
// CHECK: remark: trace 1: {{.+}}; reads 4 kB from 1 tensors, writes 4 kB to 1
// CHECK: remark: trace 1 is apart from trace 0: a reduction's result is needed outside its own row
// CHECK: remark: trace 2 is apart from tensor.insert: it is not a fuse op
// CHECK: remark: kernel for sm_90: vector_axis=1,width=4
func.func @main(%x: !t, %s: f32, %i: index) -> tensor<1000xf32> {
  %e = fuse.exp %x : !t
  %sum = fuse.sum %e axes [1] : (!t) -> tensor<1000xf32>
  %flipped = fuse.view %sum at affine_map<(i) -> (999 - i)> : tensor<1000xf32> to tensor<1000xf32>
  %both = fuse.add %sum, %flipped : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<1000xf32>
  %changed = tensor.insert %s into %both[%i] : tensor<1000xf32>
  %r = fuse.log %changed : tensor<1000xf32>
  return %r : tensor<1000xf32>
}
