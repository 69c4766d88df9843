fuse_mlir_library(MLIRFuseConversion
  AffineForms.cpp
  Decompose.cpp
  Elementwise.cpp
  FromLinalg.cpp
  FromTensor.cpp
  FromTosa.cpp
  Importer.cpp
  LiftScalars.cpp
  Pipeline.cpp
  PrimitiveBuilder.cpp
  Reductions.cpp
  ScalarBody.cpp
  ScalarBuilder.cpp
  Selection.cpp
  Statistics.cpp
  ToLinalg.cpp
  LINK MLIRFuseTransforms)
