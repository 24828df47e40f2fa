// Which devices a process sees, what they say of themselves, and the names of errors.
#include "mock.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int count;
  int devices[MAX_DEVICES];
} DeviceList;

static Card the_card;
static DeviceList visible;
static pthread_once_t once = PTHREAD_ONCE_INIT;
// A context is its device's place in `visible`, plus one so that none is null.
static __thread intptr_t current_context = 1;

static uint64_t number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? strtoull(text, NULL, 0) : 0;
}

static void write_uuid(char text[17], int device) { snprintf(text, 17, "%016x", device + 1); }

// The place in `list` of the device that an index or a UUID names, or -1.
static int place_of(const char *entry, const DeviceList *list) {
  for (int place = 0; place < list->count; place++) {
    char index[16], uuid[21] = "GPU-";
    snprintf(index, sizeof index, "%d", place);
    write_uuid(uuid + 4, list->devices[place]);
    if (!strcmp(entry, index) || !strcmp(entry, uuid)) return place;
  }
  return -1;
}

// The first entry that names no device ends the list, and one that is repeated counts once.
static DeviceList narrowed(DeviceList all, const char *entries) {
  DeviceList kept = {0};
  bool taken[MAX_DEVICES] = {0};
  char *text = strdup(entries), *rest = text;
  for (char *entry; (entry = strsep(&rest, ","));) {
    int place = place_of(entry, &all);
    if (place < 0) break;
    if (!taken[place]) kept.devices[kept.count++] = all.devices[place];
    taken[place] = true;
  }
  free(text);
  return kept;
}

static void find_devices(void) {
  const char *folder = getenv("GUIDEGEN_MOCK"), *architecture = getenv("GUIDEGEN_MOCK_GPU");
  if (!folder || !architecture) {
    refuse(hipErrorNoDevice, "this is guidegen's mock of HIP, which has devices only in a rehearsal");
    return;
  }
  uint64_t count = number_in("GUIDEGEN_MOCK_GPUS");
  the_card = (Card){
      .folder = strdup(folder),
      .architecture = strdup(architecture),
      .count = count < MAX_DEVICES ? count : MAX_DEVICES,
      .memory = number_in("GUIDEGEN_MOCK_MEMORY"),
      .machine = number_in("GUIDEGEN_MOCK_MACHINE"),
      .shared_memory = number_in("GUIDEGEN_MOCK_SHARED"),
      .wave = number_in("GUIDEGEN_MOCK_WAVE"),
  };
  for (; visible.count < the_card.count; visible.count++) visible.devices[visible.count] = visible.count;

  // ROCr's list comes first, and if empty hides all. HIP's applies to what is left, and if empty is not set.
  const char *entries = getenv("ROCR_VISIBLE_DEVICES");
  if (entries) visible = narrowed(visible, entries);
  entries = getenv("HIP_VISIBLE_DEVICES");
  if (!entries || !*entries) entries = getenv("CUDA_VISIBLE_DEVICES");
  if (entries && *entries) visible = narrowed(visible, entries);
}

const Card *card(void) {
  pthread_once(&once, find_devices);
  return &the_card;
}

static hipError_t check(int place) {
  card();
  if (!visible.count) return hipErrorNoDevice;
  return place >= 0 && place < visible.count ? hipSuccess : hipErrorInvalidDevice;
}

int current_device(void) { return check(current_context - 1) ? -1 : visible.devices[current_context - 1]; }

HIP hipInit(unsigned flags) { return flags ? hipErrorInvalidValue : check(0); }

HIP hipGetDeviceCount(int *count) {
  hipError_t error = check(0);
  *count = visible.count;
  return error;
}

HIP hipDeviceGet(int *device, int place) {
  *device = place;
  return check(place);
}

HIP hipDeviceGetName(char *name, int size, int place) {
  hipError_t error = check(place);
  if (!error) snprintf(name, size, "No GPU: a mock of %s", the_card.architecture);
  return error;
}

HIP hipDeviceGetUuid(char uuid[16], int place) {
  hipError_t error = check(place);
  if (error) return error;
  char text[17];
  write_uuid(text, visible.devices[place]);
  memcpy(uuid, text, 16);
  return hipSuccess;
}

// The values of hipDeviceAttribute_t that IREE asks for.
enum {
  CONCURRENT_MANAGED_ACCESS = 9,
  MAX_BLOCK_X = 26,
  MAX_BLOCK_Y = 27,
  MAX_BLOCK_Z = 28,
  MULTIPROCESSORS = 63,
  MAX_SHARED_MEMORY_PER_BLOCK = 74,
  MEMORY_POOLS_SUPPORTED = 88,
};

HIP hipDeviceGetAttribute(int *value, int attribute, int place) {
  hipError_t error = check(place);
  if (error) return error;
  switch (attribute) {
    case MAX_BLOCK_X:
    case MAX_BLOCK_Y:
    case MAX_BLOCK_Z:
      *value = MAX_THREADS_PER_BLOCK;
      return hipSuccess;
    case MAX_SHARED_MEMORY_PER_BLOCK:
      *value = the_card.shared_memory;
      return hipSuccess;
    case CONCURRENT_MANAGED_ACCESS:
    case MEMORY_POOLS_SUPPORTED:
    case MULTIPROCESSORS:
      *value = 1;
      return hipSuccess;
  }
  return refuse(hipErrorInvalidValue, "the device attribute %d is not mocked", attribute);
}

// The layout of hipDeviceProp_tR0000, which is what the unversioned function fills.
typedef struct {
  char name[256];
  size_t memory, shared_memory;
  int registers, wave, max_threads, max_block[3], max_grid[3];
  char unused[88];
  char architecture[256];
  char also_unused[140];
} Properties;
_Static_assert(offsetof(Properties, architecture) == 396 && sizeof(Properties) == 792, "not HIP's layout");

HIP hipGetDeviceProperties(Properties *properties, int place) {
  hipError_t error = check(place);
  if (error) return error;
  *properties = (Properties){
      .memory = the_card.memory,
      .shared_memory = the_card.shared_memory,
      .wave = the_card.wave,
      .max_threads = MAX_THREADS_PER_BLOCK,
      .max_block = {MAX_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK},
      .max_grid = {MAX_GRID_X, MAX_GRID_Y_OR_Z, MAX_GRID_Y_OR_Z},
  };
  snprintf(properties->architecture, sizeof properties->architecture, "%s", the_card.architecture);
  return hipDeviceGetName(properties->name, sizeof properties->name, place);
}

HIP hipDeviceCanAccessPeer(int *can, int place, int peer) {
  *can = place != peer;
  return check(place) ? check(place) : check(peer);
}

HIP hipDeviceEnablePeerAccess(int peer, unsigned flags) { return check(peer); }

HIP hipDevicePrimaryCtxRetain(intptr_t *context, int place) {
  *context = place + 1;
  return check(place);
}

HIP hipDevicePrimaryCtxRelease(int place) { return check(place); }

HIP hipSetDevice(int place) {
  hipError_t error = check(place);
  if (!error) current_context = place + 1;
  return error;
}

// As in HIP, a pop leaves the thread on the device that it had, so there is no stack to keep.
HIP hipCtxSetCurrent(intptr_t context) { return context ? hipSetDevice(context - 1) : hipSuccess; }
HIP hipCtxPushCurrent(intptr_t context) { return context ? hipSetDevice(context - 1) : hipErrorInvalidContext; }

HIP hipCtxGetCurrent(intptr_t *context) {
  *context = current_context;
  return check(0);
}

HIP hipCtxPopCurrent(intptr_t *context) { return context ? hipCtxGetCurrent(context) : check(0); }

#define AS_NAME(name, number, text) case name: return #name;
#define AS_TEXT(name, number, text) case name: return text;

__attribute__((visibility("default"))) const char *hipGetErrorName(hipError_t error) {
  switch (error) { ERRORS(AS_NAME) }
  return "hipErrorUnknown";
}

__attribute__((visibility("default"))) const char *hipGetErrorString(hipError_t error) {
  switch (error) { ERRORS(AS_TEXT) }
  return "unknown error";
}

hipError_t refuse(hipError_t error, const char *format, ...) {
  char why[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(why, sizeof why, format, arguments);
  va_end(arguments);
  fprintf(stderr, "mock GPU: %s: %s\n", hipGetErrorName(error), why);
  return error;
}
