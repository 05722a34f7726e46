// The GPUs that the stand-in for NVML reports.

#ifndef CCC_TEST_TOPOLOGY_MOCKNVML_H
#define CCC_TEST_TOPOLOGY_MOCKNVML_H

#include <vector>

struct MockGpu {
  /// For an NVLink to a switch that a virtual machine hides.
  static constexpr unsigned kHiddenSwitch = 0;

  unsigned bus = 0;
  /// The bus at the far end of each NVLink.
  std::vector<unsigned> links;
  bool isGeForce = false;
};

[[gnu::visibility("default")]] std::vector<MockGpu> &mockGpus();

#endif // CCC_TEST_TOPOLOGY_MOCKNVML_H
