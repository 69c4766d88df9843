fuse_mlir_library(MLIRFuseCompiler
  Binaries.cpp
  Compilation.cpp
  CompilerApi.cpp
  Dialects.cpp
  Expressions.cpp
  Manifest.cpp
  OptDriver.cpp
  Picture.cpp
  Pipelines.cpp
  Screening.cpp
  Source.cpp
  WholeProgram.cpp
  WholeProgramInterface.cpp
  LINK MLIRFuseCodeGen MLIRFuseConversion MLIRFuseExecutable)
