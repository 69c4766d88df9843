// Stands in for the compiler, so that the runtime is tested, and sanitized,
// without LLVM. The source "scale N" is x * s, specialized on x's size modulo
// N.

#include "Executables.h"
#include "mlir-fuse/Compiler/CompilerApi.h"
#include "mlir-fuse/Executable/CompileOptions.h"

using namespace mlir_fuse;
using testing::Builder;

static bool finish(FuseCompilerReply *reply, bool succeeded, std::string text) {
  auto *storage = new std::string(std::move(text));
  reply->storage = storage;
  (succeeded ? reply->output : reply->message) = {storage->data(),
                                                  storage->size()};
  return succeeded;
}

/// Alternative 1 does not compile, 2 is the usual schedule again, and 3 does
/// not fit in memory. All but 5 repeat a launch a thousand times.
static bool vary(Builder &builder, const std::string &schedule) {
  int alternative = schedule.empty() ? 0 : schedule.back() - '0';
  builder.program.kernels[0].id +=
      std::to_string(alternative == 2 ? 0 : alternative);
  BufferRef scratch = builder.allocate();
  if (alternative == 3)
    builder.entry.steps.back().extents = {builder.constant(int64_t{1} << 50)};
  builder.scale(Builder::x, scratch);
  if (alternative != 5)
    builder.entry.steps.insert(builder.entry.steps.end(), 1000,
                               Step(builder.entry.steps.back()));
  return alternative != 1;
}

bool fuseCompilerDescribe(FuseBytes source, const char *,
                          FuseCompilerReply *reply) {
  if (!std::string_view(source.data, source.size).starts_with("scale "))
    return finish(reply, false, "1:1: error: expected 'scale'\n");
  return finish(reply, true,
                writeSignature(Builder("cpu").returnScaled().entry.signature));
}

bool fuseCompilerCompile(FuseBytes source, const char *json,
                         const FuseKernelCache *cache,
                         FuseCompilerReply *reply) {
  CompileOptions options = *readCompileOptions(json);
  const ArgumentOptions &x = options.arguments[0];
  Builder builder(options.targets[0], x.strided);
  if (x.donated) {
    builder.entry.signature.arguments[0].written = true;
    builder.addResult(builder.scale(Builder::x, Builder::x));
  } else {
    builder.returnScaled();
  }
  Kernel &kernel = builder.program.kernels[0];
  if (options.autotune && !vary(builder, options.schedule))
    return finish(reply, false, "no such schedule");
  kernel.description = json;
  if (x.example) {
    int modulus = std::stoi(std::string(source.data, source.size).substr(6));
    int64_t remainder = x.example->front() % modulus;
    ExprId holds = builder.apply(
        ExprOp::Eq, builder.apply(ExprOp::RemS, builder.size, modulus),
        remainder);
    builder.entry.assertions.push_back({holds, "size class", /*guard=*/true});
    kernel.id += std::to_string(remainder);
  }

  FuseBytes code;
  if (cache && cache->lookup(cache->context, kernel.id.c_str(), &code)) {
    kernel.code.assign(code.data, code.size);
    reply->cacheHits = 1;
  } else {
    reply->kernelsCompiled = 1;
    if (cache)
      cache->store(cache->context, kernel.id.c_str(),
                   {kernel.code.data(), kernel.code.size()});
  }
  return finish(reply, true, builder.write());
}

void fuseCompilerRelease(FuseCompilerReply *reply) {
  delete static_cast<std::string *>(reply->storage);
}
