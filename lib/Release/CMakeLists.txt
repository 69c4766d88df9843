# The compiler as one library that holds its own MLIR, LLVM and lld, and shows
# none of their symbols: PyTorch and JAX load other LLVMs into the same process.
# tools/release builds these targets into build/release; `all` does not.

set(release ${PROJECT_BINARY_DIR}/release)

add_library(MLIRFuseReleaseCompiler SHARED EXCLUDE_FROM_ALL ToolMains.cpp)
foreach(part Target Dialect Analysis Transforms Conversion CodeGen Compiler)
  target_sources(MLIRFuseReleaseCompiler PRIVATE
    $<TARGET_OBJECTS:obj.MLIRFuse${part}>)
endforeach()
set_target_properties(MLIRFuseReleaseCompiler PROPERTIES
  OUTPUT_NAME MLIRFuseCompiler LIBRARY_OUTPUT_DIRECTORY ${release}/lib
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)

# The archives are named by file, as their CMake targets bring in libLLVM.so.
# They come in no particular order, which needs lld as the linker.
file(GLOB archives
  ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(FILTER archives EXCLUDE REGEX "TableGen|Tblgen")
target_link_libraries(MLIRFuseReleaseCompiler PRIVATE
  MLIRFuseMLIROptions MLIRFuseExecutable MLIRFuseLLD ${archives}
  ${CMAKE_DL_LIBS})
target_link_options(MLIRFuseReleaseCompiler PRIVATE -fuse-ld=lld
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map
  LINKER:--no-undefined,--gc-sections,--strip-all)
# Packed relocations load faster, but only with glibc 2.36 or later.
include(CheckSymbolExists)
check_symbol_exists(DT_RELR elf.h MLIR_FUSE_HAS_RELR)
if(MLIR_FUSE_HAS_RELR)
  target_link_options(MLIRFuseReleaseCompiler PRIVATE
    LINKER:-z,pack-relative-relocs)
endif()

# lld refers to every back end and to Polly for link-time optimization, which it
# is never asked for. Empty functions of those names keep their code out.
set(unused _Z18getPollyPluginInfov)
foreach(back_end ${LLVM_TARGETS_TO_BUILD})
  set(parts AsmParser)
  if(NOT back_end MATCHES "^(AMDGPU|NVPTX|X86)$")
    list(APPEND parts Target TargetInfo TargetMC AsmPrinter)
  endif()
  list(TRANSFORM parts PREPEND LLVMInitialize${back_end})
  list(APPEND unused ${parts})
endforeach()
list(TRANSFORM unused REPLACE ".+" "void \\0(void) {}\n")
string(JOIN "" unused ${unused})
file(CONFIGURE OUTPUT Unused.c CONTENT "${unused}")
target_sources(MLIRFuseReleaseCompiler PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/Unused.c)

foreach(tool fuse-lsp-server fuse-opt)
  add_executable(${tool}-release EXCLUDE_FROM_ALL ${tool}.cpp)
  target_link_libraries(${tool}-release PRIVATE MLIRFuseReleaseCompiler)
  set_target_properties(${tool}-release PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${release}/bin
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)
endforeach()
