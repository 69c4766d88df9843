fuse_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name FuseTransforms)
fuse_tablegen(Passes.td Passes.capi.h.inc -gen-pass-capi-header --prefix FuseTransforms)
fuse_tablegen(Passes.td Passes.capi.cpp.inc -gen-pass-capi-impl --prefix FuseTransforms)
