find_library(MLIR_FUSE_LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(MLIR_FUSE_LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(MLIR_FUSE_ZLIB z REQUIRED)
find_library(MLIR_FUSE_ZSTD zstd REQUIRED)

# lld, hidden inside whatever links it. Linker.cpp says why a call is wrapped.
add_library(MLIRFuseLLD INTERFACE)
target_link_libraries(MLIRFuseLLD INTERFACE
  ${MLIR_FUSE_LLD_ELF} ${MLIR_FUSE_LLD_COMMON}
  ${MLIR_FUSE_ZLIB} ${MLIR_FUSE_ZSTD})
target_link_options(MLIRFuseLLD INTERFACE
  LINKER:--exclude-libs,ALL,--wrap=_ZN4llvm2cl25ResetAllOptionOccurrencesEv)

fuse_mlir_library(MLIRFuseCodeGen
  Amd/Backend.cpp
  Amd/ConvertToRocdl.cpp
  Amd/FloatPairs.cpp
  Amd/LoadBatches.cpp
  Amd/NaNChecks.cpp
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
set(libclc ${CMAKE_CURRENT_SOURCE_DIR}/Math/libclc)
set_source_files_properties(Math/Library.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSE_BITCODE_DIR="${libclc}"
  OBJECT_DEPENDS "${libclc}/amdgcn-amd-amdhsa.bc;${libclc}/nvptx64--.bc")
target_link_libraries(MLIRFuseCodeGen PRIVATE $<BUILD_INTERFACE:MLIRFuseLLD>)
