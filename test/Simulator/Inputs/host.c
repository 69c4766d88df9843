// Runs a kernel that was compiled for the host, as the reference.

#include <pthread.h>
#include <stdint.h>
#include <string.h>

enum { maxThreads = 1024 };

typedef void Kernel(void *, void *, void *, void *);

static Kernel *kernel;
static void **arguments;
static unsigned groups, groupSize;
static _Thread_local unsigned groupId, localId;
static pthread_barrier_t barrier;

unsigned hostLocalId(void) { return localId; }
unsigned hostGroupId(void) { return groupId; }
unsigned hostGroupSize(void) { return groupSize; }
void hostBarrier(void) { pthread_barrier_wait(&barrier); }

/// Every thread of the workgroup must call this together.
int hostFromThread(int value, unsigned thread) {
  static int values[maxThreads];
  values[localId] = value;
  hostBarrier();
  value = values[thread];
  hostBarrier();
  return value;
}

static void runKernel(void) {
  kernel(arguments[0], arguments[1], arguments[2], arguments[3]);
}

static void *runThread(void *id) {
  localId = (uintptr_t)id;
  for (groupId = 0; groupId < groups; ++groupId) {
    runKernel();
    hostBarrier();
  }
  return NULL;
}

/// Threads that do not cooperate run one after another.
void launch(Kernel *function, void **pointers, unsigned grid, unsigned block,
            int cooperates) {
  kernel = function;
  arguments = pointers;
  groups = grid;
  groupSize = block;
  if (!cooperates) {
    for (groupId = 0; groupId < groups; ++groupId)
      for (localId = 0; localId < groupSize; ++localId)
        runKernel();
    return;
  }
  pthread_t threads[maxThreads];
  pthread_barrier_init(&barrier, NULL, block);
  for (uintptr_t id = 0; id < block; ++id)
    pthread_create(&threads[id], NULL, runThread, (void *)id);
  for (unsigned id = 0; id < block; ++id)
    pthread_join(threads[id], NULL);
  pthread_barrier_destroy(&barrier);
}

/// Rounds to bf16 for the compiler, which libgcc does only from version 13.
/// Both types come back in the low bits of the same register.
float __truncsfbf2(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  bits = value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  memcpy(&value, &bits, sizeof bits);
  return value;
}
