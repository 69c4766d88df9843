// Calls the compiler's library, which is loaded when it is first needed.

#include "Runtime/CompilerClient.h"
#include "Runtime/HostCpu.h"
#include "Runtime/System.h"
#include "mlir-fuse/Compiler/CompilerApi.h"

#include <atomic>
#include <future>
#include <list>
#include <set>

#include <dlfcn.h>

namespace mlir_fuse {

namespace fs = std::filesystem;

static fs::path makeCanonical(const fs::path &path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

/// Found on loading: the path may be relative to a folder that is left later.
static const fs::path runtimePath = [] {
  Dl_info self;
  return dladdr(&runtimePath, &self) ? makeCanonical(self.dli_fname) : "";
}();

static fs::path findCompiler() {
  fs::path path = getEnvironment("FUSE_COMPILER_LIBRARY");
  return path.empty() ? runtimePath.parent_path() / "libMLIRFuseCompiler.so"
                      : makeCanonical(path);
}

static const fs::path &getCompilerPath() {
  static const fs::path path = findCompiler();
  return path;
}

/// A development build splits the compiler over the project's other libraries.
static std::string computeIdentity() {
  const fs::path &compiler = getCompilerPath();
  std::set<fs::path> libraries = {compiler};
  std::error_code error;
  for (fs::directory_iterator it(compiler.parent_path(), error), end;
       !error && it != end; it.increment(error))
    if (it->path().filename().native().starts_with("libMLIRFuse") &&
        it->path().extension() == ".so")
      libraries.insert(it->path());
  std::string identity = getHostCpuIdentity();
  for (const fs::path &path : libraries) {
    auto time = fs::last_write_time(path, error).time_since_epoch().count();
    identity += "\n" + path.string() + " " + std::to_string(time) + " " +
                std::to_string(fs::file_size(path, error));
  }
  return digest({identity});
}

const std::string &getCompilerIdentity() {
  static const std::string identity = computeIdentity();
  return identity;
}

namespace {
struct Compiler {
  decltype(&fuseCompilerCompile) compile;
  decltype(&fuseCompilerDescribe) describe;
  decltype(&fuseCompilerRelease) release;

  Expected<CompilerOutput> takeReply(bool succeeded,
                                     FuseCompilerReply &reply) const {
    std::unique_ptr<FuseCompilerReply, decltype(release)> owner(&reply,
                                                                release);
    std::string message(
        std::string_view(reply.message.data, reply.message.size));
    if (!succeeded) {
      message.erase(message.find_last_not_of('\n') + 1);
      return Error{ErrorCode::CompileFailed, message};
    }
    return CompilerOutput{{reply.output.data, reply.output.size},
                          message,
                          reply.kernelsCompiled,
                          reply.cacheHits};
  }
};

/// The cache, as one compilation sees it.
class KernelCache {
public:
  explicit KernelCache(Cache *cache) : cache(cache) {}

  FuseKernelCache getCallbacks() { return {this, lookup, store}; }

private:
  static std::string getKey(const char *id) {
    return digest({"kernel", getCompilerIdentity(), id});
  }

  static bool lookup(void *context, const char *id, FuseBytes *code) {
    auto *self = static_cast<KernelCache *>(context);
    std::optional<std::string> found = self->cache->lookup(getKey(id));
    if (!found)
      return false;
    std::lock_guard lock(self->mutex);
    const std::string &kept = self->hits.emplace_back(std::move(*found));
    *code = {kept.data(), kept.size()};
    return true;
  }

  static void store(void *context, const char *id, FuseBytes code) {
    static_cast<KernelCache *>(context)->cache->store(getKey(id),
                                                      {code.data, code.size});
  }

  Cache *cache;
  std::mutex mutex;
  std::list<std::string> hits;
};
} // namespace

static Expected<Compiler> loadCompiler() {
  void *library = dlopen(getCompilerPath().c_str(), RTLD_NOW | RTLD_LOCAL);
  auto bind = [&]<typename T>(T &function, const char *name) {
    function = reinterpret_cast<T>(dlsym(library, name));
    return function != nullptr;
  };
  Compiler compiler;
  if (library && bind(compiler.compile, "fuseCompilerCompile") &&
      bind(compiler.describe, "fuseCompilerDescribe") &&
      bind(compiler.release, "fuseCompilerRelease"))
    return compiler;
  return Error{ErrorCode::CompileFailed,
               "cannot load the compiler: " + getLoaderError()};
}

static Expected<Compiler> getCompiler() {
  static const Expected<Compiler> compiler = loadCompiler();
  return compiler;
}

constexpr const char *kInterrupted = "the compilation was interrupted";

static std::atomic<CompilerRunner> compilerRunner;

void setCompilerRunner(CompilerRunner runner) { compilerRunner = runner; }

bool isInterrupt(const Error &error) { return error.message == kInterrupted; }

static Expected<CompilerOutput>
runJob(std::function<Expected<CompilerOutput>()> job) {
  CompilerRunner runner = compilerRunner;
  if (!runner)
    return job();
  auto task = std::make_shared<std::packaged_task<Expected<CompilerOutput>()>>(
      std::move(job));
  auto output = task->get_future();
  if (!runner([task] { (*task)(); }))
    return Error{ErrorCode::CompileFailed, kInterrupted};
  return output.get();
}

Expected<CompilerOutput> describeSource(std::string_view source,
                                        const CompileOptions &options) {
  FUSE_TRY_VALUE(compiler, getCompiler());
  return runJob([compiler, text = std::string(source),
                 json = writeCompileOptions(options)] {
    FuseCompilerReply reply{};
    bool succeeded =
        compiler.describe({text.data(), text.size()}, json.c_str(), &reply);
    return compiler.takeReply(succeeded, reply);
  });
}

Expected<CompilerOutput> compileSource(std::string_view source,
                                       const CompileOptions &options,
                                       const std::shared_ptr<Cache> &cache) {
  FUSE_TRY_VALUE(compiler, getCompiler());
  return runJob([compiler, cache, text = std::string(source),
                 json = writeCompileOptions(options)] {
    // What the compiler evaluates must not depend on the caller's mode.
    DefaultFloatMode mode;
    KernelCache kernels(cache.get());
    FuseKernelCache callbacks = kernels.getCallbacks();
    FuseCompilerReply reply{};
    bool succeeded = compiler.compile({text.data(), text.size()}, json.c_str(),
                                      cache ? &callbacks : nullptr, &reply);
    return compiler.takeReply(succeeded, reply);
  });
}

} // namespace mlir_fuse
