// The C interface of libMLIRFuseCompiler.so, which the runtime loads on its
// first cache miss. Every function may be called from several threads at once.

#ifndef MLIR_FUSE_COMPILER_COMPILERAPI_H
#define MLIR_FUSE_COMPILER_COMPILERAPI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct FuseBytes {
  const char *data;
  size_t size;
} FuseBytes;

/// Code objects by kernel ID. The cache keeps apart those of different builds
/// of the compiler and of different host CPUs. Both functions may be called
/// from several threads at once.
typedef struct FuseKernelCache {
  void *context;
  /// On a hit, `code` stays valid until the compilation returns.
  bool (*lookup)(void *context, const char *id, FuseBytes *code);
  void (*store)(void *context, const char *id, FuseBytes code);
} FuseKernelCache;

typedef struct FuseCompilerReply {
  FuseBytes output;
  /// The cause of a failure; after a success, the explanation if asked for.
  FuseBytes message;
  /// Kernels that went through code generation, and that the cache had.
  int64_t kernelsCompiled;
  int64_t cacheHits;
  /// The compiler's own.
  void *storage;
} FuseCompilerReply;

/// Compiles the entry of `source` into the bytes of a .fuse file. The source is
/// MLIR text or bytecode, or what --fuse-gpu-pipeline printed, and need not end
/// in a NUL. `options` is the JSON of CompileOptions.h. `cache` may be null.
bool fuseCompilerCompile(FuseBytes source, const char *options,
                         const FuseKernelCache *cache,
                         FuseCompilerReply *reply);

/// Gives the entry's signature, as writeSignature does, and compiles nothing.
bool fuseCompilerDescribe(FuseBytes source, const char *options,
                          FuseCompilerReply *reply);

/// Frees a reply, whether the call succeeded or not.
void fuseCompilerRelease(FuseCompilerReply *reply);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif // MLIR_FUSE_COMPILER_COMPILERAPI_H
