// Runs lld inside this process, on files that exist only in memory, so that a
// full disk or a missing temporary folder cannot stop a compilation.

#include "CodeGen/Steps.h"
#include "Executable/Files.h"
#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Object/ObjectFile.h"

#include <fcntl.h>
#include <mutex>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

/// lld begins by resetting every `llvm::cl` option of the process, which would
/// wipe the flags of fuse-opt and race with other kernels' code generation.
/// CMakeLists.txt sends that call here.
extern "C" void __wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv() {}

using namespace llvm;

namespace mlir_fuse::codegen {

static llvm::Error makeSystemError() {
  return createStringError("cannot hand a kernel to the linker: " +
                           errnoAsErrorCode().message());
}

static std::string getPath(const FileDescriptor &file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

static llvm::Expected<std::string> runLinker(ArrayRef<StringRef> inputs,
                                             ArrayRef<const char *> flags) {
  std::vector<FileDescriptor> files;
  for (StringRef input : inputs) {
    files.emplace_back(memfd_create("kernel", MFD_CLOEXEC));
    if (!files.back() || !files.back().writeAll(input))
      return makeSystemError();
  }
  // lld replaces a regular output file by renaming, but writes to a pipe
  // directly.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return makeSystemError();
  FileDescriptor readEnd(ends[0]);
  files.emplace_back(ends[1]);
  std::string output, messages;
  std::thread reader([&] { readEnd.readAll(output); });

  SmallVector<std::string> paths = map_to_vector(files, getPath);
  paths.back().insert(0, "--output=");
  SmallVector<const char *> arguments = {"ld.lld", "-shared", "--threads=1"};
  append_range(arguments, flags);
  for (const std::string &path : paths)
    arguments.push_back(path.c_str());
  raw_string_ostream os(messages);
  // lld has global state.
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  lld::Result result =
      lld::lldMain(arguments, os, os, {{lld::Gnu, &lld::elf::link}});
  lock.unlock();

  files.clear();
  reader.join();
  if (result.retCode != 0)
    return createStringError("cannot link a kernel: " +
                             StringRef(messages).trim());
  return output;
}

static llvm::Expected<bool> hasUndefinedSymbols(StringRef object) {
  auto file = object::ObjectFile::createObjectFile({object, "kernel"});
  if (!file)
    return file.takeError();
  return any_of((*file)->symbols(), [](object::SymbolRef symbol) {
    return cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined;
  });
}

llvm::Expected<std::string> linkSharedObject(StringRef object,
                                             const Target &target) {
  if (target.isGpu())
    return runLinker(object, {"--no-undefined"});

  llvm::Expected<bool> callsOut = hasUndefinedSymbols(object);
  if (!callsOut)
    return callsOut.takeError();
  // Empty libraries with the system's names make the loader bring in the real
  // ones, and tie the kernel to no version of them. libgcc converts f16 on
  // processors that cannot.
  std::vector<std::string> inputs = {object.str()};
  if (*callsOut)
    for (const char *name : {"libm.so.6", "libgcc_s.so.1"})
      if (llvm::Error error =
              runLinker(StringRef(), {"-m", "elf_x86_64", "-soname", name})
                  .moveInto(inputs.emplace_back()))
        return error;
  return runLinker(to_vector_of<StringRef>(inputs), {"-z", "now"});
}

} // namespace mlir_fuse::codegen
