// A layer norm with a scale and a shift, one op for each step.
!x = tensor<1024x768xf32>
!row = tensor<1024xf32>
!column = tensor<768xf32>
func.func @main(%x: !x, %scale: !column, %shift: !column) -> !x {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant dense<768.0> : !row
  %epsilon = arith.constant dense<1.0e-5> : !row
  %wide = tensor.empty() : !x
  %narrow = tensor.empty() : !row
  %zeros = linalg.fill ins(%zero : f32) outs(%narrow : !row) -> !row
  %sum = linalg.reduce { arith.addf } ins(%x : !x) outs(%zeros : !row) dimensions = [1]
  %mean = linalg.map { arith.divf } ins(%sum, %count : !row, !row) outs(%narrow : !row)
  %means = linalg.broadcast ins(%mean : !row) outs(%wide : !x) dimensions = [1]
  %centered = linalg.map { arith.subf } ins(%x, %means : !x, !x) outs(%wide : !x)
  %squares = linalg.map { arith.mulf } ins(%centered, %centered : !x, !x) outs(%wide : !x)
  %total = linalg.reduce { arith.addf } ins(%squares : !x) outs(%zeros : !row) dimensions = [1]
  %variance = linalg.map { arith.divf } ins(%total, %count : !row, !row) outs(%narrow : !row)
  %safe = linalg.map { arith.addf } ins(%variance, %epsilon : !row, !row) outs(%narrow : !row)
  %factor = linalg.map { math.rsqrt } ins(%safe : !row) outs(%narrow : !row)
  %factors = linalg.broadcast ins(%factor : !row) outs(%wide : !x) dimensions = [1]
  %normal = linalg.map { arith.mulf } ins(%centered, %factors : !x, !x) outs(%wide : !x)
  %scales = linalg.broadcast ins(%scale : !column) outs(%wide : !x) dimensions = [0]
  %scaled = linalg.map { arith.mulf } ins(%normal, %scales : !x, !x) outs(%wide : !x)
  %shifts = linalg.broadcast ins(%shift : !column) outs(%wide : !x) dimensions = [0]
  %y = linalg.map { arith.addf } ins(%scaled, %shifts : !x, !x) outs(%wide : !x)
  return %y : !x
}
