fuse_library(MLIRFuseStream
  Control.cpp
  Cut.cpp
  Engine.cpp
  Ops.cpp
  PlanStore.cpp
  Print.cpp
  Queue.cpp
  Rules.cpp
  Tensor.cpp
  Views.cpp
  Window.cpp
  LINK MLIRFuseRuntime $<BUILD_INTERFACE:MLIRFuseOpTable>)
# Threads that end call into it, so it cannot be unloaded. Recording an op is
# many small calls within it, which need not go through the PLT.
target_link_options(MLIRFuseStream PRIVATE
  LINKER:-z,nodelete,-Bsymbolic-functions)
target_compile_options(MLIRFuseStream PRIVATE -fno-semantic-interposition)
