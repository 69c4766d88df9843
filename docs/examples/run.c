// Compiles a program and runs it on a column of the caller's matrix, through
// the runtime's C interface:
//
//   cc run.c -I PREFIX/include -L PREFIX/lib -lMLIRFuseRuntime

#include <mlir-fuse/c/Runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *source =
    "func.func @main(%x: tensor<?xf32>, %s: f32) -> tensor<?xf32> {\n"
    "  %y = fuse.mul %x, %s : (tensor<?xf32>, f32) -> tensor<?xf32>\n"
    "  %z = fuse.add %y, %x : tensor<?xf32>\n"
    "  return %z : tensor<?xf32>\n"
    "}";

static void check(FuseError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", fuseErrorGetMessage(error));
  fuseErrorRelease(error);
  exit(1);
}

int main(void) {
  FuseDevice *device;
  FuseProgram *program;
  check(fuseDeviceOpen("auto", &device));
  check(fuseProgramCreate(device, source, strlen(source), NULL, &program));

  // Any memory and any stream of the device would do. Null is the default one.
  void *stream = NULL;
  float matrix[3][2] = {{1, 2}, {3, 4}, {5, 6}};
  FuseBuffer *buffer;
  check(fuseBufferAllocate(device, stream, sizeof(matrix), &buffer));
  float *data = fuseBufferGetData(buffer);
  check(
      fuseCopy(device, stream, data, matrix, sizeof(matrix), FuseCopyToDevice));

  int64_t size = 3, stride = 2;
  float factor = 10;
  FuseArgument arguments[] = {{data + 1, FuseF32, 1, &size, &stride},
                              {&factor, FuseF32, FuseScalarRank, NULL, NULL}};
  FuseResult result;
  check(fuseProgramRun(program, stream, arguments, 2, &result, 1, NULL));

  float values[3];
  check(fuseCopy(device, stream, values, result.data, sizeof(values),
                 FuseCopyToHost));
  printf("%g %g %g\n", values[0], values[1], values[2]);

  fuseBufferRelease(result.buffer);
  fuseBufferRelease(buffer);
  fuseProgramRelease(program);
  fuseDeviceRelease(device);
  return 0;
}
