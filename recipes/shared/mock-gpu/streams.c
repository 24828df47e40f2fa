// Streams, events and pools. All work is done by the time that its call returns, so they have nothing to do.
#include "mock.h"

#include <stdlib.h>

// Callers compare handles, so each is another address.
static hipError_t create(void **handle) { return (*handle = malloc(1)) ? hipSuccess : hipErrorOutOfMemory; }

static hipError_t use(void *handle) { return handle ? hipSuccess : hipErrorInvalidHandle; }

static hipError_t destroy(void *handle) {
  hipError_t error = use(handle);
  free(handle);
  return error;
}

HIP hipStreamCreateWithFlags(void **stream, unsigned flags) { return create(stream); }
HIP hipStreamSynchronize(void *stream) { return hipSuccess; }
HIP hipStreamWaitEvent(void *stream, void *event, unsigned flags) { return use(event); }
HIP hipStreamDestroy(void *stream) { return destroy(stream); }

HIP hipEventCreate(void **event) { return create(event); }
HIP hipEventCreateWithFlags(void **event, unsigned flags) { return create(event); }
HIP hipEventRecord(void *event, void *stream) { return use(event); }
HIP hipEventQuery(void *event) { return use(event); }
HIP hipEventSynchronize(void *event) { return use(event); }
HIP hipEventDestroy(void *event) { return destroy(event); }

HIP hipMemPoolCreate(void **pool, const void *properties) { return create(pool); }
HIP hipMemPoolSetAttribute(void *pool, int attribute, void *value) { return use(pool); }
HIP hipMemPoolGetAttribute(void *pool, int attribute, void *value) { return use(pool); }
HIP hipMemPoolTrimTo(void *pool, size_t bytes) { return use(pool); }
HIP hipMemPoolDestroy(void *pool) { return destroy(pool); }
HIP hipMemPrefetchAsync(const void *address, size_t size, int device, void *stream) { return hipSuccess; }

// IREE must find these, but calls them only for graphs and tracing, which no page turns on.
#define NOT_MOCKED(name) \
  HIP name(void) { return refuse(hipErrorNotSupported, #name " is not mocked"); }

NOT_MOCKED(hipEventElapsedTime)
NOT_MOCKED(hipGraphAddEmptyNode)
NOT_MOCKED(hipGraphAddEventRecordNode)
NOT_MOCKED(hipGraphAddKernelNode)
NOT_MOCKED(hipGraphAddMemsetNode)
NOT_MOCKED(hipGraphCreate)
NOT_MOCKED(hipGraphDestroy)
NOT_MOCKED(hipGraphExecDestroy)
NOT_MOCKED(hipGraphInstantiate)
NOT_MOCKED(hipGraphLaunch)
NOT_MOCKED(hipLaunchHostFunc)
NOT_MOCKED(hipLaunchKernel)
