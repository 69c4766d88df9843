// HIP's functions for choosing and describing devices.

#include "Hip/Driver.h"

#include <cstdlib>
#include <cstring>

using namespace hip_sim;

static int countUnits(const Chip &chip) {
  const char *chosen = std::getenv("FUSE_SIM_UNITS");
  return chosen ? std::atoi(chosen) : static_cast<int>(chip.units);
}

/// Fills the two texts of `hipDeviceProp_t`, whose layout changed in ROCm 6.
/// The other fields stay poisoned: a portable caller asks for attributes.
static hipError_t describe(const char *function, void *properties, int device,
                           size_t size, size_t archOffset) {
  return call(function, [&](Driver &driver) {
    const Chip &chip = driver.getDevice(device).chip;
    auto *bytes =
        static_cast<char *>(std::memset(properties, poisonByte, size));
    std::snprintf(bytes, 256, "Simulated AMD %s", chip.product);
    std::snprintf(bytes + archOffset, 256, "%s%s", chip.name,
                  chip.isCdna() ? ":sramecc+:xnack-" : "");
  });
}

extern "C" hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t *properties,
                                                  int device) {
  return describe(__func__, properties, device, 1472, 1160);
}

// From ROCm 6 on, the header maps this name to the one above.
#undef hipGetDeviceProperties
extern "C" hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties,
                                             int device) {
  return describe(__func__, properties, device, 792, 396);
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute,
                                 int device) {
  return call(__func__, [&](Driver &driver) {
    const Chip &chip = driver.getDevice(device).chip;
    if (attribute == hipDeviceAttributeMultiprocessorCount)
      *value = countUnits(chip);
    else if (attribute == hipDeviceAttributeWarpSize)
      *value = chip.waveSize;
    else
      throw Violation("attribute {0} is not simulated", int(attribute));
  });
}

hipError_t hipRuntimeGetVersion(int *version) {
  return call(__func__, [&](Driver &) {
    const char *chosen = std::getenv("FUSE_SIM_HIP_VERSION");
    *version = chosen ? std::atoi(chosen) : 60'300'000;
  });
}

hipError_t hipGetDeviceCount(int *count) {
  return call(__func__, [&](Driver &driver) {
    *count = driver.devices.size();
    driver.getDevice(0);
  });
}

hipError_t hipGetDevice(int *device) {
  return call(__func__, [&](Driver &driver) {
    driver.getDevice(currentDevice);
    *device = currentDevice;
  });
}

hipError_t hipSetDevice(int device) {
  return call(__func__, [&](Driver &driver) {
    driver.getDevice(device);
    currentDevice = device;
  });
}

hipError_t hipDeviceSynchronize() {
  auto body = [&](Driver &driver) {
    driver.refuseDuringCapture(currentDevice);
    driver.drain(currentDevice);
    driver.reportFault(currentDevice);
  };
  return call(__func__, body, WhenFailed::Done);
}
