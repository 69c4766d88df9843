// HIP's functions for loading code objects and launching their kernels.

#include "Hip/Driver.h"

using namespace hip_sim;

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  return call(__func__, [&](Driver &driver) {
    const Chip &chip = driver.getDevice(currentDevice).chip;
    try {
      auto code = std::make_unique<CodeObject>(image, chip, driver.memory,
                                               currentDevice);
      *module = driver.modules.add(
          std::make_shared<Module>(Module{currentDevice, std::move(code)}));
    } catch (const Violation &violation) {
      throw Failure(hipErrorInvalidImage, violation);
    }
  });
}

/// Does not wait, so a launch that is still queued will find its code gone.
hipError_t hipModuleUnload(hipModule_t module) {
  auto body = [&](Driver &driver) {
    driver.modules.remove(module);
    std::erase_if(driver.functions.objects, [](const auto &entry) {
      return entry.second->module.expired();
    });
  };
  return call(__func__, body, WhenFailed::Done);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t handle,
                                const char *name) {
  return call(__func__, [&](Driver &driver) {
    const std::shared_ptr<Module> &module = driver.modules.get(handle);
    Kernel *kernel = module->code->findKernel(name);
    if (!kernel)
      throw Failure(hipErrorNotFound, Violation("no kernel '{0}'", name));
    *function = driver.functions.add(
        std::make_shared<Function>(Function{module, kernel}));
  });
}

static std::vector<uint8_t> getArguments(const Kernel &kernel,
                                         void **parameters, void **extra) {
  if (parameters) {
    std::vector<uint8_t> bytes;
    for (const Argument &argument : kernel.arguments) {
      if (argument.isHidden())
        break;
      const auto *value = static_cast<const uint8_t *>(*parameters++);
      bytes.resize(argument.offset);
      bytes.insert(bytes.end(), value, value + argument.size);
    }
    return bytes;
  }
  if (!extra)
    return {};
  if (extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER ||
      extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE ||
      extra[4] != HIP_LAUNCH_PARAM_END)
    throw Violation("expected `extra` to be {{1, buffer, 2, &size, 3}");
  const auto *bytes = static_cast<const uint8_t *>(extra[1]);
  return {bytes, bytes + *static_cast<const size_t *>(extra[3])};
}

static Violation inKernel(const Launch &launch, const Violation &violation) {
  return Violation("kernel '{0}' on {1}: {2}", launch.kernel->name,
                   launch.getChip().name, violation.what());
}

static void run(Driver &driver, const Function &function,
                const Launch &launch) {
  std::shared_ptr<Module> module = function.module.lock();
  if (!module)
    throw Violation("a module was unloaded before its kernel had run");
  try {
    recordLaunch(driver, launch, launch.run(driver.memory, module->device));
  } catch (const Violation &violation) {
    throw inKernel(launch, violation);
  }
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned gridX,
                                 unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY,
                                 unsigned blockZ, unsigned dynamicLdsBytes,
                                 hipStream_t streamHandle, void **parameters,
                                 void **extra) {
  return call(__func__, [&](Driver &driver) {
    Function function = *driver.functions.get(handle);
    Stream &stream = driver.getStream(streamHandle);
    if (function.module.lock()->device != stream.device)
      throw Failure(hipErrorInvalidHandle,
                    "the kernel and the stream are on different devices");
    Launch launch = {function.kernel,
                     {gridX, gridY, gridZ},
                     {blockX, blockY, blockZ},
                     dynamicLdsBytes,
                     getArguments(*function.kernel, parameters, extra)};
    if (const char *sample = std::getenv("FUSE_SIM_PROFILE"))
      launch.profiledWorkgroups = std::strtoull(sample, nullptr, 10);
    try {
      launch.check();
    } catch (const Violation &violation) {
      throw Failure(hipErrorInvalidConfiguration, inKernel(launch, violation));
    }
    driver.submit(stream, [=, &driver] { run(driver, function, launch); });
  });
}
