// A mock of the part of HIP that IREE and shortfin 3.1 to 3.9 use: the functions of IREE's
// runtime/src/iree/hal/drivers/hip/dynamic_symbol_tables.h. It needs none of ROCm's headers.
//
// It runs no kernel, and refuses what a device would. The limits, and the error for each, are those of HIP's
// runtime as of ROCm 6.2: hip_module.cpp, hip_memory.cpp, hip_fatbin.cpp and rocdevice.cpp in ROCm/clr.
//
// guidegen describes the devices in variables whose names start with GUIDEGEN_MOCK. Without them there is no
// device, so nothing runs on this library by accident.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HIP __attribute__((visibility("default"))) hipError_t

// Each error's name, number and text.
#define ERRORS(X)                                                                          \
  X(hipSuccess, 0, "no error")                                                             \
  X(hipErrorInvalidValue, 1, "invalid argument")                                           \
  X(hipErrorOutOfMemory, 2, "out of memory")                                               \
  X(hipErrorInvalidConfiguration, 9, "invalid configuration argument")                     \
  X(hipErrorNoDevice, 100, "no ROCm-capable device is detected")                           \
  X(hipErrorInvalidDevice, 101, "invalid device ordinal")                                  \
  X(hipErrorInvalidImage, 200, "device kernel image is invalid")                           \
  X(hipErrorInvalidContext, 201, "invalid device context")                                 \
  X(hipErrorNoBinaryForGpu, 209, "no kernel image is available for execution on the device") \
  X(hipErrorInvalidHandle, 400, "invalid resource handle")                                 \
  X(hipErrorIllegalState, 401, "the operation cannot be performed in the present state")   \
  X(hipErrorNotFound, 500, "named symbol not found")                                       \
  X(hipErrorHostMemoryNotRegistered, 713, "pointer does not correspond to a registered memory region") \
  X(hipErrorLaunchFailure, 719, "unspecified launch failure")                              \
  X(hipErrorNotSupported, 801, "operation not supported")

#define AS_CONSTANT(name, number, text) name = number,
typedef enum { ERRORS(AS_CONSTANT) } hipError_t;

enum { MAX_DEVICES = 64, MAX_THREADS_PER_BLOCK = 1024, MAX_GRID_X = INT32_MAX, MAX_GRID_Y_OR_Z = 65536 };

// What each device is. All are alike.
typedef struct {
  const char *folder;  // where the processes of one run keep their ledger
  const char *architecture;
  int count;
  uint64_t memory;
  unsigned machine, shared_memory, wave;
} Card;

// devices.c
const Card *card(void);
// The calling thread's device, as numbered before any *_VISIBLE_DEVICES; -1 if none is visible.
int current_device(void);
// Returns `error`, and says why on standard error: HIP's errors alone name no figure.
hipError_t refuse(hipError_t error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// ledger.c
hipError_t take_memory(int device, uint64_t bytes);
void return_memory(int device, uint64_t bytes);
