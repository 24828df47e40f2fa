// Allocations, copies and fills. Zeros are never written, so blank weights take none of the host's memory.
#include "mock.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HOST = -1, CHUNK = 64 << 10, LARGE_RESULT = 1 << 20 };

typedef struct Allocation {
  char *start;
  size_t size;
  size_t span;              // with a margin, in which an address is known to be past the end
  int device;               // or HOST
  _Atomic bool blank;       // known to be all zero, which only memory that the host can't write to can be
  struct Allocation *next;  // in `registered`
} Allocation;

static void *allocations;       // a tree, by address
static Allocation *registered;  // the caller's own memory, whose ranges may overlap
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int by_address(const void *first, const void *second) {
  const Allocation *a = first, *b = second;
  return a->start + a->span <= b->start ? -1 : b->start + b->span <= a->start;
}

static Allocation *allocation_at(const void *address) {
  Allocation key = {.start = (char *)address, .span = 1};
  pthread_mutex_lock(&lock);
  Allocation **node = tfind(&key, &allocations, by_address), *found = node ? *node : NULL;
  pthread_mutex_unlock(&lock);
  return found;
}

static bool covers(const Allocation *allocation, const char *address, size_t size) {
  size_t offset = address - allocation->start;
  return offset <= allocation->size && size <= allocation->size - offset;
}

static bool is_registered(const char *address, size_t size) {
  pthread_mutex_lock(&lock);
  Allocation *range = registered;
  while (range && !covers(range, address, size)) range = range->next;
  pthread_mutex_unlock(&lock);
  return range != NULL;
}

static hipError_t allocate(void **address, size_t size, int device, bool host_writes) {
  *address = NULL;
  if (!size) return hipSuccess;
  hipError_t error = device == HOST ? hipSuccess : take_memory(device, size);
  if (error) return error;
  size_t span = size + CHUNK;
  char *start = span < size ? MAP_FAILED
                            : mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    if (device != HOST) return_memory(device, size);
    return refuse(hipErrorOutOfMemory, "the host would not map %zu bytes", size);
  }
  madvise(start, span, MADV_NOHUGEPAGE);  // or one byte that is not zero would take 2 MB
  Allocation *allocation = malloc(sizeof *allocation);
  *allocation = (Allocation){.start = start, .size = size, .span = span, .device = device, .blank = !host_writes};
  pthread_mutex_lock(&lock);
  tsearch(allocation, &allocations, by_address);
  pthread_mutex_unlock(&lock);
  *address = start;
  return hipSuccess;
}

static hipError_t allocate_on_device(void **address, size_t size, bool host_writes) {
  int device = current_device();
  return device < 0 ? hipErrorNoDevice : allocate(address, size, device, host_writes);
}

HIP hipFree(void *address) {
  if (!address) return hipSuccess;
  Allocation *allocation = allocation_at(address);
  if (!allocation || allocation->start != address) return refuse(hipErrorInvalidValue, "freed what is no allocation");
  pthread_mutex_lock(&lock);
  tdelete(allocation, &allocations, by_address);
  pthread_mutex_unlock(&lock);
  munmap(allocation->start, allocation->span);
  if (allocation->device != HOST) return_memory(allocation->device, allocation->size);
  free(allocation);
  return hipSuccess;
}

HIP hipMalloc(void **address, size_t size) { return allocate_on_device(address, size, false); }
HIP hipMallocAsync(void **address, size_t size, void *stream) { return hipMalloc(address, size); }
HIP hipMallocFromPoolAsync(void **address, size_t size, void *pool, void *stream) { return hipMalloc(address, size); }
// IREE moves managed memory to the device at once, so it counts there.
HIP hipMallocManaged(void **address, size_t size, unsigned flags) { return allocate_on_device(address, size, true); }
HIP hipHostMalloc(void **address, size_t size, unsigned flags) { return allocate(address, size, HOST, true); }
HIP hipFreeAsync(void *address, void *stream) { return hipFree(address); }
HIP hipHostFree(void *address) { return hipFree(address); }

HIP hipHostRegister(void *address, size_t size, unsigned flags) {
  if (!address || !size) return hipErrorInvalidValue;
  Allocation *range = malloc(sizeof *range);
  pthread_mutex_lock(&lock);
  *range = (Allocation){.start = address, .size = size, .next = registered};
  registered = range;
  pthread_mutex_unlock(&lock);
  return hipSuccess;
}

HIP hipHostUnregister(void *address) {
  pthread_mutex_lock(&lock);
  Allocation **link = &registered;
  while (*link && (*link)->start != address) link = &(*link)->next;
  Allocation *range = *link;
  if (range) *link = range->next;
  pthread_mutex_unlock(&lock);
  hipError_t error = range ? hipSuccess : hipErrorHostMemoryNotRegistered;
  free(range);
  return error;
}

HIP hipHostGetDevicePointer(void **on_device, void *address, unsigned flags) {
  *on_device = address;
  return allocation_at(address) || is_registered(address, 1) ? hipSuccess : hipErrorInvalidValue;
}

// `allocation` is the one at `address`, if any. Other memory is the host's, which a device may not reach.
static hipError_t check_range(const Allocation *allocation, const char *address, size_t size, bool for_device) {
  if (allocation && !covers(allocation, address, size))
    return refuse(hipErrorInvalidValue, "%zu bytes at offset %td are outside an allocation of %zu", size,
                  address - allocation->start, allocation->size);
  if (!allocation && (!address || (for_device && !is_registered(address, size))))
    return refuse(hipErrorInvalidValue, "%zu bytes are outside every allocation", size);
  return hipSuccess;
}

static bool is_zero(const char *bytes, size_t size) { return !size || (!*bytes && !memcmp(bytes, bytes + 1, size - 1)); }

static void zero_by_hand(char *bytes, size_t size) {
  if (!is_zero(bytes, size)) memset(bytes, 0, size);
}

// Whole pages of an allocation are handed back to the host, and read as zeros from then on.
static void clear(const Allocation *allocation, char *address, size_t size) {
  if (allocation && allocation->blank) return;
  size_t page = getpagesize(), head = -(uintptr_t)address % page;
  size_t whole = allocation && size > head ? (size - head) / page * page : 0;
  if (!whole || madvise(address + head, whole, MADV_DONTNEED)) {
    zero_by_hand(address, size);
    return;
  }
  zero_by_hand(address, head);
  zero_by_hand(address + head + whole, size - head - whole);
}

static void copy_chunks(Allocation *target, char *to, const char *from, size_t size) {
  for (size_t at = 0; at < size; at += CHUNK) {
    size_t length = size - at < CHUNK ? size - at : CHUNK;
    if (is_zero(from + at, length)) {
      clear(target, to + at, length);
    } else {
      if (target) target->blank = false;
      memmove(to + at, from + at, length);
    }
  }
}

// The values of hipMemcpyKind that say where each end is.
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, DEVICE_TO_DEVICE = 3 };

HIP hipMemcpy(void *to, const void *from, size_t size, int kind) {
  if (!size) return hipSuccess;
  Allocation *target = allocation_at(to), *source = allocation_at(from);
  hipError_t error = check_range(target, to, size, kind == HOST_TO_DEVICE || kind == DEVICE_TO_DEVICE);
  if (!error) error = check_range(source, from, size, kind == DEVICE_TO_HOST || kind == DEVICE_TO_DEVICE);
  if (error) return error;
  if (source && source->blank)
    clear(target, to, size);
  else
    copy_chunks(target, to, from, size);
  // shortfin's SDXL server polls its image for as long as that is all zero, so a large result has one bit set.
  bool is_result = source && source->device != HOST && (!target || target->device == HOST);
  if (is_result && size > LARGE_RESULT && is_zero(to, CHUNK)) *(char *)to = 1;
  return hipSuccess;
}

HIP hipMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream) {
  return hipMemcpy(to, from, size, kind);
}

HIP hipMemcpyHtoDAsync(void *to, const void *from, size_t size, void *stream) {
  return hipMemcpy(to, from, size, HOST_TO_DEVICE);
}

static hipError_t fill(char *to, const void *value, size_t width, size_t count) {
  if (!count) return hipSuccess;
  Allocation *target = allocation_at(to);
  hipError_t error = count > SIZE_MAX / width ? hipErrorInvalidValue : check_range(target, to, width * count, true);
  if (error) return error;
  if (is_zero(value, width)) {
    clear(target, to, width * count);
    return hipSuccess;
  }
  if (target) target->blank = false;
  memcpy(to, value, width);
  for (size_t done = width, size = width * count; done < size; done *= 2)
    memcpy(to + done, to, done < size - done ? done : size - done);
  return hipSuccess;
}

HIP hipMemsetD8Async(void *to, uint8_t value, size_t count, void *stream) { return fill(to, &value, 1, count); }
HIP hipMemsetD16Async(void *to, uint16_t value, size_t count, void *stream) { return fill(to, &value, 2, count); }
HIP hipMemsetD32Async(void *to, uint32_t value, size_t count, void *stream) { return fill(to, &value, 4, count); }
HIP hipMemsetAsync(void *to, int value, size_t size, void *stream) { return hipMemsetD8Async(to, value, size, stream); }
HIP hipMemset(void *to, int value, size_t size) { return hipMemsetD8Async(to, value, size, NULL); }
