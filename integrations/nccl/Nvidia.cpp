// What only libnccl has.

#include "integrations/nccl/Abi.h"

namespace ccc::nccl {

const Vendor kVendor{"NCCL", 23207, "cuda"};

} // namespace ccc::nccl
