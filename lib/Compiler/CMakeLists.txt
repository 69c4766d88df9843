fuse_mlir_library(MLIRFuseCompiler
  Compilation.cpp
  CompilerApi.cpp
  Dialects.cpp
  Expressions.cpp
  Graphviz.cpp
  Inline.cpp
  InputValidation.cpp
  Manifest.cpp
  OptDriver.cpp
  Pipelines.cpp
  Source.cpp
  WholeProgram.cpp
  WholeProgramInterface.cpp
  LINK MLIRFuseCodeGen MLIRFuseConversion MLIRFuseExecutable)
