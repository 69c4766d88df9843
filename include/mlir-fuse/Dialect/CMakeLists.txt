fuse_tablegen(Dialect.td Dialect.h.inc -gen-dialect-decls -dialect=fuse)
fuse_tablegen(Dialect.td Dialect.cpp.inc -gen-dialect-defs -dialect=fuse)
fuse_tablegen(Primitives.td Primitives.h.inc -gen-op-decls)
fuse_tablegen(Primitives.td Primitives.cpp.inc -gen-op-defs)
