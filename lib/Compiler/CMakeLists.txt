fuse_mlir_library(MLIRFuseCompiler
  Compilation.cpp
  CompilerApi.cpp
  Dialects.cpp
  Expressions.cpp
  ForeignOps.cpp
  Graphviz.cpp
  HostCode.cpp
  HostCodeInterface.cpp
  Inline.cpp
  InputValidation.cpp
  Manifest.cpp
  ManifestControlFlow.cpp
  NormalizeHost.cpp
  OptDriver.cpp
  Pipelines.cpp
  Source.cpp
  LINK MLIRFuseCodeGen MLIRFuseConversion MLIRFuseExecutable)
