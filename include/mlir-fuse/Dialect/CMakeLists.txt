fuse_tablegen(Dialect.td Dialect.h.inc -gen-dialect-decls -dialect=fuse)
fuse_tablegen(Dialect.td Dialect.cpp.inc -gen-dialect-defs -dialect=fuse)
fuse_tablegen(Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
fuse_tablegen(Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
fuse_tablegen(Primitives.td Primitives.h.inc -gen-op-decls)
fuse_tablegen(Primitives.td Primitives.cpp.inc -gen-op-defs)
fuse_tablegen(NamedOps.td NamedOps.h.inc -gen-op-decls)
fuse_tablegen(NamedOps.td NamedOps.cpp.inc -gen-op-defs)

# Link MLIRFuseOpTable to use OpTable.h without LLVM.
set(script ${PROJECT_SOURCE_DIR}/lib/cmake/WriteOpTable.cmake)
add_custom_command(OUTPUT OpTable.inc
  COMMAND ${CMAKE_COMMAND} -DTABLEGEN=$<TARGET_FILE:llvm-tblgen>
          -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/OpTable.td -DOUTPUT=OpTable.inc
          -P ${script}
  DEPENDS OpTable.td ${script})
add_custom_target(MLIRFuseOpTableText DEPENDS OpTable.inc)
add_dependencies(MLIRFuseGenerated MLIRFuseOpTableText)
add_library(MLIRFuseOpTable INTERFACE)
target_include_directories(MLIRFuseOpTable INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
add_dependencies(MLIRFuseOpTable MLIRFuseOpTableText)
