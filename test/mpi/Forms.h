// Calls a collective in its int form or its large-count form, from the same
// arguments.

#ifndef CCC_TEST_MPI_FORMS_H
#define CCC_TEST_MPI_FORMS_H

#include "test/mpi/Harness.h"

#include <dlfcn.h>

#include <string>

namespace ccc::test {

/// A table of counts or displacements. An empty one is a null pointer.
class Table {
public:
  Table(const std::vector<int> &values = {})
      : narrow(values), wide(values.begin(), values.end()) {}
  const int *asInts() const { return narrow.empty() ? nullptr : narrow.data(); }
  const int64_t *asWide() const { return wide.empty() ? nullptr : wide.data(); }

private:
  std::vector<int> narrow;
  std::vector<int64_t> wide;
};

/// Tells a count from a root, and from a handle of MPICH.
struct Count {
  MPI_Count value;
};

template <typename T>
T narrowed(T other) {
  return other;
}
inline int narrowed(Count count) { return static_cast<int>(count.value); }
inline const int *narrowed(const Table &table) { return table.asInts(); }

template <typename T>
T widened(T other) {
  return other;
}
inline MPI_Count widened(Count count) { return count.value; }
inline const int64_t *widened(const Table &table) { return table.asWide(); }

/// By name, since the interposer has the large-count forms even where mpi.h
/// lacks them.
template <typename... Arguments>
int callByName(const std::string &function, Arguments... arguments) {
  void *found = dlsym(RTLD_DEFAULT, function.c_str());
  EXPECT_NE(found, nullptr) << function;
  return reinterpret_cast<int (*)(Arguments...)>(found)(arguments...);
}

template <typename... Arguments>
int call(bool large, const std::string &function,
         const Arguments &...arguments) {
  return large ? callByName(function + "_c", widened(arguments)...)
               : callByName(function, narrowed(arguments)...);
}

} // namespace ccc::test

#endif // CCC_TEST_MPI_FORMS_H
