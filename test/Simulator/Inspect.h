// What libfuse_hip_sim.so offers to tests beside HIP's own functions.
// A returned text is valid until the same thread calls that function again.

#ifndef FUSE_SIM_INSPECT_H
#define FUSE_SIM_INSPECT_H

#include <cstdint>

extern "C" {

/// Makes the `nth` HIP call from now fail, once; 0 makes none fail. A call that
/// releases or waits still does so, since its caller could do nothing about it.
void fuseSimFailCall(uint64_t nth);

/// How many HIP calls so far could have been made to fail.
uint64_t fuseSimCallCount();

/// What has been allocated or created and not yet released, one a line.
const char *fuseSimLeaks();

/// A line of JSON for each launch that has run since the last call.
const char *fuseSimTakeLaunches();
}

#endif // FUSE_SIM_INSPECT_H
