fuse_mlir_library(MLIRFuseDialect
  AnyNamedOp.cpp
  Dialect.cpp
  KernelOps.cpp
  NamedOps.cpp
  Primitives.cpp
  Schedule.cpp)
