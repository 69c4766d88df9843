# kernel_tablegen(Ops.td Ops op): the declarations and definitions of one kind.
function(kernel_tablegen source name kind)
  fuse_tablegen(Kernel/${source} Kernel/${name}.h.inc -gen-${kind}-decls ${ARGN})
  fuse_tablegen(Kernel/${source} Kernel/${name}.cpp.inc -gen-${kind}-defs ${ARGN})
endfunction()
kernel_tablegen(KernelBase.td KernelDialect dialect -dialect=fuse_kernel)
kernel_tablegen(KernelBase.td KernelEnums enum)
kernel_tablegen(KernelBase.td KernelAttrs attrdef)
kernel_tablegen(KernelBase.td KernelTypes typedef)
kernel_tablegen(KernelOps.td KernelOps op)
kernel_tablegen(TileOps.td TileOps op)

fuse_mlir_library(MLIRFuseDialect
  Fuse/AnyNamedOp.cpp
  Fuse/Dialect.cpp
  Fuse/Interfaces.cpp
  Fuse/NamedOps.cpp
  Fuse/Primitives.cpp
  Kernel/KernelDialect.cpp
  Kernel/KernelOps.cpp
  Kernel/Layout.cpp
  Kernel/MatrixInstructions.cpp
  Kernel/Schedule.cpp
  Kernel/TileOps.cpp
  Kernel/VerifySchedule.cpp)
