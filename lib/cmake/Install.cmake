# What `cmake --install` copies, in three components (docs/embedding.md):
#   Passes    the dialect, the passes, their C API and the plugin
#   Runtime   the runtime, which needs no LLVM
#   Compiler  the code generators, which the runtime loads to compile

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/MLIRFuse)

# fuse_install(Component TARGETS targets... HEADERS paths...), with paths below
# include/mlir-fuse. What TableGen wrote for a folder goes along with it.
function(fuse_install component)
  cmake_parse_arguments(ARG "" "" "TARGETS;HEADERS" ${ARGN})
  set_target_properties(${ARG_TARGETS} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
    INSTALL_RPATH $ORIGIN)
  install(TARGETS ${ARG_TARGETS} EXPORT MLIRFuse${component}
    LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT MLIRFuse${component} COMPONENT ${component}
    DESTINATION ${package_dir})
  install(FILES ${PROJECT_SOURCE_DIR}/lib/cmake/MLIRFuseConfig.cmake
    ${PROJECT_BINARY_DIR}/MLIRFuseConfigVersion.cmake
    COMPONENT ${component} DESTINATION ${package_dir})
  foreach(path IN LISTS ARG_HEADERS)
    cmake_path(GET path PARENT_PATH parent)
    set(source ${PROJECT_SOURCE_DIR}/include/mlir-fuse/${path})
    set(generated ${PROJECT_BINARY_DIR}/include/mlir-fuse/${path})
    set(where COMPONENT ${component}
      DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mlir-fuse/${parent})
    if(NOT IS_DIRECTORY ${source})
      install(FILES ${source} ${where})
      continue()
    endif()
    if(EXISTS ${generated})
      list(APPEND source ${generated})
    endif()
    install(DIRECTORY ${source} ${where} FILES_MATCHING
      REGEX "(\\.h|\\.td|\\.h\\.inc|Table\\.inc)$" PATTERN CMakeFiles EXCLUDE)
  endforeach()
endfunction()

write_basic_package_version_file(MLIRFuseConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)

fuse_install(Passes
  TARGETS MLIRFuseAnalysis MLIRFuseCAPI MLIRFuseConversion MLIRFuseDialect
          MLIRFusePlugin MLIRFuseTarget MLIRFuseTransforms
  HEADERS Conversion Dialect Transforms Target.h c/Passes.h)
fuse_install(Runtime
  TARGETS MLIRFuseExecutable MLIRFuseRuntime MLIRFuseStream
  HEADERS Executable Runtime Stream Compiler/CompilerApi.h c/Runtime.h
          Dialect/OpTable.h)
install(FILES ${PROJECT_BINARY_DIR}/include/mlir-fuse/Dialect/OpTable.inc
  COMPONENT Runtime DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mlir-fuse/Dialect)
fuse_install(Compiler
  TARGETS MLIRFuseCodeGen MLIRFuseCompiler
  HEADERS Compiler/Pipelines.h)
