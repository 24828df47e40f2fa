// Code objects, their kernels, and launches, which are checked and not run.
// The format is in LLVM's "User Guide for AMDGPU Backend".
#include "mock.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { AMDGPU = 224, MACHINE_MASK = 0xff };  // EM_AMDGPU and EF_AMDGPU_MACH

typedef struct Kernel {
  const char *name;  // of its descriptor, which ends in ".kd"
  uint32_t shared_memory, max_threads;
  struct Kernel *next;
} Kernel;

typedef struct {
  char *image;  // a copy, since the caller's may be unaligned, and need not last
  const Elf64_Shdr *sections, *sections_end;
  Kernel *kernels;
} Module;

HIP hipModuleLoadData(Module **loaded, const void *image) {
  if (current_device() < 0) return hipErrorNoDevice;
  if (!image || strncmp(image, ELFMAG, SELFMAG)) return refuse(hipErrorInvalidImage, "the image is no ELF file");
  Elf64_Ehdr header;
  memcpy(&header, image, sizeof header);
  if (header.e_machine != AMDGPU) return refuse(hipErrorInvalidImage, "the image is not for an AMD GPU");
  if ((header.e_flags & MACHINE_MASK) != card()->machine)
    return refuse(hipErrorNoBinaryForGpu, "the code is for the machine %#x, and %s is %#x",
                  header.e_flags & MACHINE_MASK, card()->architecture, card()->machine);

  // HIP is told no size. The linker puts the table of sections last.
  size_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  char *copy = malloc(size);
  if (!copy) return hipErrorOutOfMemory;
  memcpy(copy, image, size);
  const Elf64_Shdr *sections = (const void *)(copy + header.e_shoff);
  *loaded = malloc(sizeof(Module));
  **loaded = (Module){.image = copy, .sections = sections, .sections_end = sections + header.e_shnum};
  return hipSuccess;
}

HIP hipModuleLoadDataEx(Module **loaded, const void *image, unsigned count, void *options, void **values) {
  return hipModuleLoadData(loaded, image);
}

HIP hipModuleUnload(Module *module) {
  if (!module) return hipErrorInvalidHandle;
  for (Kernel *kernel = module->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free(kernel);
  }
  free(module->image);
  free(module);
  return hipSuccess;
}

static const Elf64_Shdr *section_of(const Module *module, unsigned type) {
  for (const Elf64_Shdr *section = module->sections; section < module->sections_end; section++)
    if (section->sh_type == type) return section;
  return NULL;
}

// The notes are MessagePack, with each kernel's keys in order: its bound is the last one before its symbol.
static uint32_t max_threads_of(const Module *module, const char *symbol) {
  static const char key[] = ".max_flat_workgroup_size";
  const Elf64_Shdr *notes = section_of(module, SHT_NOTE);
  if (!notes) return MAX_THREADS_PER_BLOCK;
  const char *at = module->image + notes->sh_offset;
  const char *end = memmem(at, notes->sh_size, symbol, strlen(symbol));
  const uint8_t *value = NULL;
  while (end && (at = memmem(at, end - at, key, strlen(key)))) {
    at += strlen(key);
    value = (const uint8_t *)at;
  }
  if (value && value[0] < 0x80) return value[0];
  if (value && value[0] == 0xcc) return value[1];
  if (value && value[0] == 0xcd) return value[1] << 8 | value[2];
  return MAX_THREADS_PER_BLOCK;
}

static Kernel *new_kernel(Module *module, const Elf64_Sym *descriptor, const char *symbol) {
  Kernel *kernel = malloc(sizeof *kernel);
  *kernel = (Kernel){.name = symbol, .max_threads = max_threads_of(module, symbol)};
  // A descriptor opens with GROUP_SEGMENT_FIXED_SIZE.
  const Elf64_Shdr *home = &module->sections[descriptor->st_shndx];
  memcpy(&kernel->shared_memory, module->image + home->sh_offset + (descriptor->st_value - home->sh_addr), 4);
  kernel->next = __atomic_exchange_n(&module->kernels, kernel, __ATOMIC_SEQ_CST);
  return kernel;
}

HIP hipModuleGetFunction(Kernel **kernel, Module *module, const char *name) {
  if (!module) return hipErrorInvalidHandle;
  const Elf64_Shdr *table = section_of(module, SHT_DYNSYM);
  size_t length = strlen(name);
  for (size_t at = 0; table && at < table->sh_size; at += sizeof(Elf64_Sym)) {
    const Elf64_Sym *entry = (const void *)(module->image + table->sh_offset + at);
    const char *symbol = module->image + module->sections[table->sh_link].sh_offset + entry->st_name;
    if (!strncmp(symbol, name, length) && !strcmp(symbol + length, ".kd")) {
      *kernel = new_kernel(module, entry, symbol);
      return hipSuccess;
    }
  }
  return refuse(hipErrorNotFound, "the code object has no kernel %s", name);
}

// The values of hipFunction_attribute that IREE uses.
enum { SHARED_SIZE_BYTES = 1, MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };

HIP hipFuncGetAttribute(int *value, int attribute, const Kernel *kernel) {
  if (!kernel) return hipErrorInvalidHandle;
  if (attribute != SHARED_SIZE_BYTES)
    return refuse(hipErrorInvalidValue, "the function attribute %d is not mocked", attribute);
  *value = kernel->shared_memory;
  return hipSuccess;
}

static hipError_t check_shared_memory(const Kernel *kernel, uint32_t dynamic, hipError_t error) {
  uint64_t total = (uint64_t)kernel->shared_memory + dynamic;
  if (total <= card()->shared_memory) return hipSuccess;
  return refuse(error, "%s takes %ju bytes of shared memory, and a block has %u", kernel->name, (uintmax_t)total,
                card()->shared_memory);
}

HIP hipFuncSetAttribute(const Kernel *kernel, int attribute, int value) {
  if (!kernel) return hipErrorInvalidHandle;
  if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES) return hipSuccess;
  return check_shared_memory(kernel, value, hipErrorInvalidValue);
}

static hipError_t check_shape(const Kernel *kernel, const uint32_t grid[3], const uint32_t block[3]) {
  if (grid[0] > MAX_GRID_X || grid[1] > MAX_GRID_Y_OR_Z || grid[2] > MAX_GRID_Y_OR_Z) return hipErrorInvalidValue;
  if ((uint64_t)grid[0] * block[0] > UINT32_MAX) return hipErrorInvalidConfiguration;
  for (int axis = 0; axis < 3; axis++)
    if (!grid[axis] || !block[axis] || block[axis] > MAX_THREADS_PER_BLOCK) return hipErrorInvalidValue;
  uint32_t threads = block[0] * block[1] * block[2];
  if (threads > MAX_THREADS_PER_BLOCK) return hipErrorInvalidValue;
  return threads > kernel->max_threads ? hipErrorLaunchFailure : hipSuccess;
}

HIP hipModuleLaunchKernel(const Kernel *kernel, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z, uint32_t block_x,
                          uint32_t block_y, uint32_t block_z, uint32_t shared_memory, void *stream, void **arguments,
                          void **extra) {
  if (!kernel) return hipErrorInvalidHandle;
  hipError_t error = check_shape(kernel, (uint32_t[]){grid_x, grid_y, grid_z}, (uint32_t[]){block_x, block_y, block_z});
  if (error)
    return refuse(error, "%s can't be launched as %u x %u x %u blocks of %u x %u x %u threads", kernel->name, grid_x,
                  grid_y, grid_z, block_x, block_y, block_z);
  // HIP checks the launch's own share at once; with the kernel's, it is the dispatch that fails.
  error = shared_memory > card()->shared_memory ? hipErrorInvalidValue : hipErrorIllegalState;
  return check_shared_memory(kernel, shared_memory, error);
}
