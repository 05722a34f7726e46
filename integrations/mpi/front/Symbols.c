#define _GNU_SOURCE
#include "integrations/mpi/front/Symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char **paths;
  size_t count;
} Libraries;

/// Only copies the path, since dlopen from here could deadlock.
static int listLibrary(struct dl_phdr_info *library, size_t size, void *list) {
  (void)size;
  Libraries *libraries = list;
  char **paths = (char **)realloc((void *)libraries->paths,
                                  (libraries->count + 1) * sizeof(char *));
  if (!paths)
    return 1;
  libraries->paths = paths;
  paths[libraries->count] = strdup(library->dlpi_name);
  libraries->count += paths[libraries->count] != NULL;
  return 0;
}

static bool isInThisLibrary(const void *address) {
  static const char kOwn = 0;
  Dl_info own, other;
  return dladdr(&kOwn, &own) && dladdr(address, &other) &&
         own.dli_fbase == other.dli_fbase;
}

/// Returns the new count.
static size_t addDefinition(void *definition, void **definitions,
                            size_t count) {
  if (!definition || isInThisLibrary(definition))
    return count;
  for (size_t index = 0; index < count; ++index)
    if (definitions[index] == definition)
      return count;
  definitions[count] = definition;
  return count + 1;
}

size_t findDefinitions(const char *name, void **definitions, size_t room) {
  size_t count = addDefinition(dlsym(RTLD_NEXT, name), definitions, 0);
  if (count == room)
    return count;

  Libraries libraries = {NULL, 0};
  dl_iterate_phdr(listLibrary, &libraries);
  for (size_t index = 0; index < libraries.count; ++index) {
    char *path = libraries.paths[index];
    void *library =
        count < room && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library) {
      count = addDefinition(dlsym(library, name), definitions, count);
      dlclose(library);
    }
    free(path);
  }
  free((void *)libraries.paths);
  return count;
}
