fuse_mlir_library(MLIRFuseDialect
  Dialect.cpp
  KernelOps.cpp
  NamedOps.cpp
  Primitives.cpp)
