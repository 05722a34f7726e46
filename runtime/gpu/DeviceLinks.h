// A rank's links between GPUs. Whichever end first needs one places it in both
// ranks' arenas, or in a relay's, and says where in the job's shared memory. A
// relay takes no part in that, and runs nothing.

#ifndef CCC_RUNTIME_GPU_DEVICELINKS_H
#define CCC_RUNTIME_GPU_DEVICELINKS_H

#include "runtime/gpu/Fabric.h"

namespace ccc {

/// Both ends must ask for the same slots, and then get the same link each time.
/// After an error the caller breaks the job, since the other end may be
/// waiting.
Result<kernel::Link> connect(Fabric &fabric, const LinkEnd &end,
                             uint32_t channel, Slots slots);

} // namespace ccc

#endif // CCC_RUNTIME_GPU_DEVICELINKS_H
