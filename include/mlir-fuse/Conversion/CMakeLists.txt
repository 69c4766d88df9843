fuse_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name FuseConversion)
fuse_tablegen(Passes.td Passes.capi.h.inc -gen-pass-capi-header --prefix FuseConversion)
fuse_tablegen(Passes.td Passes.capi.cpp.inc -gen-pass-capi-impl --prefix FuseConversion)
