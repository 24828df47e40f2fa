// How much of each device's memory is taken, by all the processes of a run together.
//
// They share the file `ledger`, in which each has a row. A process holds a lock on its row, so the memory of
// one that was killed is free again, as on a card. The file `peak` has the most that any device has held.
#include "mock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_PROCESSES = 256, WHOLE_LEDGER = MAX_PROCESSES };  // each names a byte to lock

typedef struct {
  uint64_t peak;
  uint64_t taken[MAX_DEVICES][MAX_PROCESSES];
} Ledger;

static Ledger *ledger;
static int ledger_file = -1, peak_file = -1, own_row = -1;
static pthread_mutex_t threads = PTHREAD_MUTEX_INITIALIZER;  // a file's lock only keeps other processes out

static bool set_lock(int command, short type, int byte) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  while (fcntl(ledger_file, command, &lock))
    if (errno != EINTR) return false;
  return true;
}

static bool is_alive(int row) {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = row, .l_len = 1};
  return row == own_row || fcntl(ledger_file, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static int open_in_folder(const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", card()->folder, name);
  return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static bool open_ledger(void) {
  if (ledger) return true;
  if (ledger_file < 0) ledger_file = open_in_folder("ledger");
  if (peak_file < 0) peak_file = open_in_folder("peak");
  if (ledger_file < 0 || peak_file < 0 || ftruncate(ledger_file, sizeof(Ledger))) return false;
  void *mapped = mmap(NULL, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, ledger_file, 0);
  if (mapped != MAP_FAILED) ledger = mapped;
  return ledger != NULL;
}

static bool claim_row(void) {
  for (int row = 0; own_row < 0 && row < MAX_PROCESSES; row++) {
    if (!set_lock(F_SETLK, F_WRLCK, row)) continue;
    for (int device = 0; device < card()->count; device++) ledger->taken[device][row] = 0;
    own_row = row;
  }
  return own_row >= 0;
}

static uint64_t taken_of(int device) {
  uint64_t total = 0;
  for (int row = 0; row < MAX_PROCESSES; row++)
    if (ledger->taken[device][row] && is_alive(row)) total += ledger->taken[device][row];
  return total;
}

static hipError_t cannot_count(void) {
  return refuse(hipErrorIllegalState, "no ledger can be kept in %s: %s", card()->folder, strerror(errno));
}

static hipError_t enter(int device, uint64_t bytes) {
  if (!claim_row()) return cannot_count();
  uint64_t taken = taken_of(device), capacity = card()->memory;
  if (taken > capacity || bytes > capacity - taken)
    return refuse(hipErrorOutOfMemory, "device %d has %" PRIu64 " bytes, %" PRIu64 " are taken, and %" PRIu64
                  " more were asked for", device, capacity, taken, bytes);
  if (taken + bytes > ledger->peak) {
    char text[24];
    int length = snprintf(text, sizeof text, "%" PRIu64 "\n", taken + bytes);
    if (pwrite(peak_file, text, length, 0) != length) return cannot_count();
    ledger->peak = taken + bytes;
  }
  ledger->taken[device][own_row] += bytes;
  return hipSuccess;
}

hipError_t take_memory(int device, uint64_t bytes) {
  pthread_mutex_lock(&threads);
  bool locked = open_ledger() && set_lock(F_SETLKW, F_WRLCK, WHOLE_LEDGER);
  hipError_t error = locked ? enter(device, bytes) : cannot_count();
  if (locked) set_lock(F_SETLK, F_UNLCK, WHOLE_LEDGER);
  pthread_mutex_unlock(&threads);
  return error;
}

// Only this process writes to its row, and less can't overfill a device, so no other need wait.
void return_memory(int device, uint64_t bytes) {
  pthread_mutex_lock(&threads);
  ledger->taken[device][own_row] -= bytes;
  pthread_mutex_unlock(&threads);
}
