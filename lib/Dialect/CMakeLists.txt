fuse_mlir_library(MLIRFuseDialect
  Fuse/AnyNamedOp.cpp
  Fuse/Dialect.cpp
  Fuse/Interfaces.cpp
  Fuse/NamedOps.cpp
  Fuse/Primitives.cpp
  Kernel/KernelOps.cpp
  Kernel/Schedule.cpp)
