# How the project's libraries, tools and generated files are declared.

add_library(MLIRFuseOptions INTERFACE)
target_include_directories(MLIRFuseOptions INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
target_compile_options(MLIRFuseOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)

# What a source file needs in order to include MLIR. The compiler's time goes
# into MLIR and LLVM themselves, so -O1 costs users nothing and builds faster.
add_library(MLIRFuseMLIROptions INTERFACE)
target_include_directories(MLIRFuseMLIROptions SYSTEM INTERFACE
  ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
target_compile_options(MLIRFuseMLIROptions INTERFACE
  -O1 -fvisibility-inlines-hidden
  $<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>)
target_link_libraries(MLIRFuseMLIROptions INTERFACE MLIRFuseOptions)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Empty.cpp CONTENT "")
add_library(MLIRFusePrecompiled OBJECT ${PROJECT_BINARY_DIR}/Empty.cpp)
target_link_libraries(MLIRFusePrecompiled PRIVATE MLIRFuseMLIROptions)
target_precompile_headers(MLIRFusePrecompiled PRIVATE
  ${PROJECT_SOURCE_DIR}/lib/Precompiled.h)

# A process must hold one copy of MLIR, so the passes link it as their host does.
if(TARGET MLIR AND NOT MLIR_FUSE_STATIC_MLIR)
  set(MLIR_FUSE_LIBRARY_KIND SHARED)
  set(MLIR_FUSE_UPSTREAM MLIR LLVM)
else()
  set(MLIR_FUSE_LIBRARY_KIND STATIC)
  set(MLIR_FUSE_UPSTREAM MLIRAffineUtils MLIRAMDGPUDialect MLIRNVVMDialect
    MLIRBufferizationDialect
    MLIRControlFlowDialect MLIRFuncDialect MLIRGPUDialect MLIRGPUTransforms
    MLIRLinalgDialect MLIRLinalgTransforms MLIRLLVMDialect MLIRTensorUtils
    MLIRTosaDialect MLIRTransforms MLIRVectorDialect)
endif()
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(MLIRFuseMLIROptions INTERFACE -fno-rtti)
endif()

add_custom_target(MLIRFuseGenerated)

# fuse_tablegen(Ops.td Ops.h.inc -gen-op-decls): one generated file.
function(fuse_tablegen source output)
  # What lib/ generates is internal, and included by its path below lib/.
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX REPLACE "^lib/" "include/" folder ${folder})
  set(path ${PROJECT_BINARY_DIR}/${folder}/${output})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path}
    COMMAND ${MLIR_TABLEGEN_EXE} ${ARGN} ${includes}
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/lib
            --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${path} -d ${path}.d
    DEPENDS ${source} DEPFILE ${path}.d)
  file(RELATIVE_PATH name ${PROJECT_BINARY_DIR} ${path})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_target(fuse_${name} DEPENDS ${path})
  add_dependencies(MLIRFuseGenerated fuse_${name})
endfunction()

# fuse_library(Name sources... [LINK libraries...]): a library free of LLVM.
function(fuse_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} ${MLIR_FUSE_LIBRARY_KIND} ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name}
    PUBLIC ${ARG_LINK} PRIVATE $<BUILD_INTERFACE:MLIRFuseOptions>)
endfunction()

# fuse_mlir_library(Name sources... [LINK libraries...]): a library on MLIR.
# Its objects, obj.Name, also go into the self-contained release compiler.
function(fuse_mlir_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(obj.${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(obj.${name} PRIVATE MLIRFuseMLIROptions)
  target_precompile_headers(obj.${name} REUSE_FROM MLIRFusePrecompiled)
  add_dependencies(obj.${name} MLIRFuseGenerated)
  fuse_library(${name} $<TARGET_OBJECTS:obj.${name}>
    LINK ${ARG_LINK} ${MLIR_FUSE_UPSTREAM})
  target_include_directories(${name} SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${MLIR_INCLUDE_DIRS};${LLVM_INCLUDE_DIRS}>"
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  target_compile_features(${name} INTERFACE cxx_std_20)
endfunction()
