fuse_mlir_library(MLIRFuseCompiler
  Binaries.cpp
  Compilation.cpp
  CompilerApi.cpp
  Dialects.cpp
  Expressions.cpp
  Manifest.cpp
  Pipelines.cpp
  Source.cpp
  WholeProgram.cpp
  WholeProgramInterface.cpp
  LINK MLIRFuseCodeGen MLIRFuseExecutable MLIRFuseAnalysis
    $<TARGET_NAME_IF_EXISTS:MLIRFuseConversion>
    $<TARGET_NAME_IF_EXISTS:MLIRFuseTransforms>)
