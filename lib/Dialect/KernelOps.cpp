#include "mlir-fuse/Dialect/Dialect.h"
void mlir::fuse::FuseDialect::addKernelOps() {}
