find_library(MLIR_FUSE_LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(MLIR_FUSE_LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(MLIR_FUSE_ZLIB z REQUIRED)
find_library(MLIR_FUSE_ZSTD zstd REQUIRED)
find_program(MLIR_FUSE_LLVM_EXTRACT llvm-extract
  HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_path(MLIR_FUSE_LIBCLC_DIR amdgcn-amd-amdhsa.bc
  PATHS /usr/lib/clc /usr/share/clc ${LLVM_INSTALL_PREFIX}/share/clc REQUIRED)

# lld, hidden inside whatever links it. Linker.cpp says why a call is wrapped.
add_library(MLIRFuseLLD INTERFACE)
target_link_libraries(MLIRFuseLLD INTERFACE
  ${MLIR_FUSE_LLD_ELF} ${MLIR_FUSE_LLD_COMMON}
  ${MLIR_FUSE_ZLIB} ${MLIR_FUSE_ZSTD})
target_link_options(MLIRFuseLLD INTERFACE
  LINKER:--exclude-libs,ALL,--wrap=_ZN4llvm2cl25ResetAllOptionOccurrencesEv)

# The functions of libclc that Math/Math.cpp calls are 100 KB of its 8 MB.
set(unary "a?(sin|cos|tan)h?|cbrt|erfc?|exp(2|m1)?|log(2|10|1p)?")
set(functions "^_Z[0-9]((${unary})[fd]|(atan2|fmod|pow)(ff|dd))$")
foreach(file amdgcn-amd-amdhsa.bc nvptx64--.bc)
  add_custom_command(OUTPUT ${file}
    COMMAND ${MLIR_FUSE_LLVM_EXTRACT} --recursive --keep-const-init
            --rfunc=${functions} ${MLIR_FUSE_LIBCLC_DIR}/${file} -o ${file}
    DEPENDS ${MLIR_FUSE_LIBCLC_DIR}/${file} VERBATIM)
  set_property(SOURCE Math/Library.cpp APPEND PROPERTY
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${file})
endforeach()

fuse_mlir_library(MLIRFuseCodeGen
  Amd/Backend.cpp
  Amd/ConvertToRocdl.cpp
  Amd/Shuffles.cpp
  Binaries.cpp
  CodeGen.cpp
  Cpu/Backend.cpp
  Cpu/ConvertToLlvm.cpp
  Cpu/HostEntry.cpp
  EmitBinaries.cpp
  FatalErrors.cpp
  Linker.cpp
  Lowering.cpp
  Machine.cpp
  Math/Conversions.cpp
  Math/Float8.cpp
  Math/Formulas.cpp
  Math/Lanes.cpp
  Math/Library.cpp
  Math/Math.cpp
  Math/OptimizationBarriers.cpp
  Nvidia/Backend.cpp
  Nvidia/ConvertToNvvm.cpp
  Resources.cpp
  LINK MLIRFuseAnalysis MLIRFuseExecutable)
set_property(SOURCE Math/Library.cpp PROPERTY
  COMPILE_DEFINITIONS FUSE_BITCODE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(MLIRFuseCodeGen PRIVATE $<BUILD_INTERFACE:MLIRFuseLLD>)
