// A list of launches as JSON, for reports.

#ifndef MLIR_FUSE_LIB_RUNTIME_LAUNCHJSON_H
#define MLIR_FUSE_LIB_RUNTIME_LAUNCHJSON_H

#include "Executable/Json.h"
#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

inline nlohmann::json toJson(std::span<const LaunchInfo> launches) {
  nlohmann::json list = nlohmann::json::array();
  for (const LaunchInfo &launch : launches)
    list.push_back({{"kernel", launch.kernelId},
                    {"description", launch.description},
                    {"blocks", launch.blocks},
                    {"threads", launch.threads}});
  return list;
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_LAUNCHJSON_H
