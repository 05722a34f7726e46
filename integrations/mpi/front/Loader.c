#define _GNU_SOURCE
#include "integrations/mpi/front/Loader.h"

#include "integrations/mpi/front/Adapter.h"
#include "integrations/mpi/front/Symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_once_t folderOnce = PTHREAD_ONCE_INIT;
static char ownFolder[PATH_MAX];

static pthread_once_t adapterOnce = PTHREAD_ONCE_INIT;
static void *adapter;
static __typeof__(cccMpiCountForwarded) *adapterCounts;
static __typeof__(cccMpiTakesFortran) *adapterTakesFortran;

static void findOwnFolder(void) {
  Dl_info self;
  if (dladdr(ownFolder, &self) && realpath(self.dli_fname, ownFolder))
    *strrchr(ownFolder, '/') = '\0';
}

/// At load time, since LD_PRELOAD may be relative to a folder that the program
/// goes on to leave.
__attribute__((constructor)) static void rememberOwnFolder(void) {
  pthread_once(&folderOnce, findOwnFolder);
}

/// Told by the symbols that each ABI's mpi.h refers to. A version string would
/// mislead: MPICH reports the same one under MPI 5's standard ABI.
static const char *abiOf(void *mpi) {
  int (*standardVersion)(int *, int *) = dlsym(mpi, "PMPI_Abi_get_version");
  int major = -1, minor = -1;
  if (standardVersion && standardVersion(&major, &minor) == 0 && major > 0)
    return "standard";
  if (dlsym(mpi, "ompi_mpi_comm_world"))
    return "openmpi";
  return dlsym(mpi, "MPIR_Dup_fn") ? "mpich" : "other";
}

static void loadAdapter(void) {
  void *anchor = NULL;
  Dl_info mpi;
  // Stand-ins for MPI in serial builds have no profiling interface.
  if (!findDefinitions("PMPI_Comm_rank", &anchor, 1) || !dladdr(anchor, &mpi))
    return;
  // The adapter names no library, so that it serves every build of its ABI, and
  // therefore needs MPI's symbols in the global scope.
  void *library = dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  const char *abi = abiOf(library ? library : RTLD_DEFAULT);

  rememberOwnFolder();
  char path[PATH_MAX + 64];
  snprintf(path, sizeof path, "%s/ccc/libccc-mpi-%s.so", ownFolder, abi);
  adapter = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!adapter) {
    fprintf(stderr,
            "ccc-mpi: warning: MPI runs every call itself, since this "
            "libccc-mpi.so cannot serve the program's MPI, %s: %s. Build one "
            "that can with `cmake -S integrations/mpi -B FOLDER "
            "-DMPI_C_COMPILER=<that MPI's mpicc>`\n",
            mpi.dli_fname, dlerror());
    return;
  }
  adapterCounts = dlsym(adapter, "cccMpiCountForwarded");
  adapterTakesFortran = dlsym(adapter, "cccMpiTakesFortran");
}

void requireAdapter(void) { pthread_once(&adapterOnce, loadAdapter); }

/// Every MPI has an error class of this value.
static int failCall(void) { return 1; }

void *findOriginal(const char *name) {
  void *original = NULL;
  if (findDefinitions(name, &original, 1))
    return original;
  fprintf(stderr,
          "ccc-mpi: error: %s was called, but no library of this process "
          "has it\n",
          name);
  return (void *)failCall;
}

void *findReplacement(const char *name, bool fromFortran) {
  requireAdapter();
  bool takes = adapter &&
               (!fromFortran || (adapterTakesFortran && adapterTakesFortran()));
  void *replacement = takes ? dlsym(adapter, name) : NULL;
  return replacement ? replacement : findOriginal(name);
}

void countForwarded(const char *function, bool fromFortran) {
  requireAdapter();
  if (adapterCounts)
    adapterCounts(function, fromFortran);
}
