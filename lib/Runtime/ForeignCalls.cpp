// Calls of code that is no kernel of the device: the embedder's functions, and
// ops that were compiled for the host.

#include "Runtime/ForeignCalls.h"
#include "Runtime/Arguments.h"
#include "Runtime/Evaluate.h"
#include "Runtime/HostCpu.h"
#include "Runtime/Layout.h"
#include "Runtime/State.h"

#include <algorithm>
#include <set>

namespace mlir_fuse {

static size_t getBytes(const Argument &argument) {
  return *getDenseBytes(argument.shape, argument.dtype);
}

static Status allocateDense(const CallSite &site, size_t index, Extents shape) {
  Result &result = site.results[index];
  std::optional<size_t> bytes = getDenseBytes(shape, result.dtype);
  if (!bytes)
    return Error{ErrorCode::InvalidArgument,
                 "a result has a negative extent, or a size that does not fit "
                 "in 64 bits"};
  std::ranges::copy(shape, result.shape.begin());
  std::ranges::copy(getDenseStrides(shape), result.strides.begin());
  return site.allocate(index, *bytes);
}

//===- External functions -------------------------------------------------===//

void ExternalFunctions::add(const std::string &name,
                            ExternalFunction function) {
  std::lock_guard lock(mutex);
  functions[name] = std::make_shared<ExternalFunction>(std::move(function));
}

Expected<std::shared_ptr<ExternalFunction>>
ExternalFunctions::find(const std::string &name) const {
  std::lock_guard lock(mutex);
  auto found = functions.find(name);
  if (found == functions.end() || !*found->second)
    return Error{ErrorCode::InvalidArgument,
                 "the program calls the external function @" + name +
                     ", and none of that name is registered"};
  return found->second;
}

Status ExternalFunctions::call(const Signature &signature,
                               const CallSite &site) const {
  FUSE_TRY_VALUE(function, find(signature.name));
  std::vector<Argument> results;
  auto allocate = [&](size_t index, Extents shape) -> Status {
    auto fits = [](int64_t given, int64_t declared) {
      return given == declared || declared == kDynamic;
    };
    if (index >= results.size() || results[index].scalar ||
        !std::ranges::equal(shape, signature.results[index].shape, fits))
      return Error{ErrorCode::InvalidArgument, "there is no tensor result " +
                                                   std::to_string(index) +
                                                   " that can have this shape"};
    FUSE_TRY(allocateDense(site, index, shape));
    results[index].data = site.results[index].data;
    results[index].shape = site.results[index].getShape();
    return {};
  };
  auto hasShape = [](const Argument &result) {
    return std::ranges::count(result.shape, kDynamic) == 0;
  };
  for (size_t i = 0; i < site.results.size(); ++i) {
    const TensorType &type = signature.results[i];
    void *scalar = site.results[i].data;
    results.push_back({type.dtype, scalar, type.shape, {}, scalar != nullptr});
    if (!scalar && hasShape(results[i]))
      FUSE_TRY(allocate(i, type.shape));
  }

  site.stream.state->count(site.stream.getDevice().state->externalCalls, 1);
  Status status = (*function)({site.stream, site.arguments, results, allocate});
  if (status.failed())
    return Error{status.getError().code, "@" + signature.name + " failed: " +
                                             status.getError().message};
  if (!std::ranges::all_of(results, hasShape))
    return Error{ErrorCode::InvalidArgument,
                 "@" + signature.name +
                     " did not allocate a result of dynamic shape"};
  return {};
}

//===- Code for the host --------------------------------------------------===//

/// `view` is where the code has left the result, in any layout.
static Status takeResult(const Stream &host, const CallSite &site, size_t index,
                         const Argument &view) {
  Result &result = site.results[index];
  if (result.data)
    return packArgument(host, view, result.data);
  FUSE_TRY(allocateDense(site, index, view.shape));
  if (site.stream.getDevice() == host.getDevice())
    return packArgument(host, view, result.data);
  FUSE_TRY_VALUE(dense, host.allocate(getBytes(view)));
  FUSE_TRY(packArgument(host, view, dense.getData()));
  return site.stream.copy(result.data, dense.getData(), getBytes(view),
                          CopyKind::ToDevice);
}

static Status takeResults(const Stream &host, const CallSite &site,
                          std::span<const int64_t> out) {
  Status status;
  std::set<int64_t> allocated;
  for (size_t i = 0; i < site.results.size(); ++i) {
    size_t rank = site.results[i].rank;
    allocated.insert(out[0]);
    if (!status.failed())
      status =
          takeResult(host, site, i,
                     {site.results[i].dtype, reinterpret_cast<void *>(out[1]),
                      out.subspan(2, rank), out.subspan(2 + rank, rank)});
    out = out.subspan(2 + 2 * rank);
  }
  for (int64_t address : allocated)
    std::free(reinterpret_cast<void *>(address));
  return status;
}

Status callOnHost(Handle function, const Stream &host, const CallSite &site) {
  std::vector<int64_t> in, out;
  std::vector<Buffer> copies;
  for (const Argument &argument : site.arguments) {
    void *data = argument.data;
    if (!argument.scalar && site.stream.getDevice() != host.getDevice()) {
      FUSE_TRY_VALUE(copy, host.allocate(getBytes(argument)));
      data = copies.emplace_back(copy).getData();
      FUSE_TRY(site.stream.copy(data, argument.data, getBytes(argument),
                                CopyKind::ToHost));
    }
    in.push_back(static_cast<int64_t>(argument.scalar
                                          ? getScalarBits(argument)
                                          : reinterpret_cast<uintptr_t>(data)));
    in.insert(in.end(), argument.shape.begin(), argument.shape.end());
  }
  for (const Result &result : site.results)
    out.resize(out.size() + 2 + 2 * result.rank);

  detail::DeviceState &device = *site.stream.getDevice().state;
  site.stream.state->count(device.hostOps, 1);
  site.stream.state->count(device.launches, 1);
  auto *code = reinterpret_cast<int32_t (*)(const int64_t *, int64_t *)>(
      getHostAddress(function));
  DefaultFloatMode mode;
  if (int32_t fault = code(in.data(), out.data()))
    return device.makeFaultError(fault);
  return takeResults(host, site, out);
}

} // namespace mlir_fuse
