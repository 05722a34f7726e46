// A bundle in memory, and its file format (docs/bundles.md).

#ifndef CCC_FORMAT_BUNDLE_H
#define CCC_FORMAT_BUNDLE_H

#include "format/OwnOperator.h"
#include "format/Program.h"
#include "format/Shape.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

inline constexpr uint32_t kBundleFormatVersion = 1;
/// `decodeBundle` refuses a larger file, or a larger manifest within it.
inline constexpr uint64_t kBundleBytesLimit = uint64_t{128} << 20;
inline constexpr uint64_t kManifestBytesLimit = uint64_t{1} << 20;

/// A shape that the compiler proved, in each placement that the program allows.
struct ProvenShape {
  Shape shape;
  /// As in Proof. A window of 0 is unknown: older bundles have none.
  uint32_t depth = 1;
  uint32_t window = 0;

  bool operator==(const ProvenShape &) const = default;
};

/// A GPU kernel that has the rows of one shape built in: this many ranks on one
/// node, root 0, the default parameters and kLatencyTuning.
struct StraightKernel {
  uint32_t ranks = 0;
  /// The most messages that a call puts on one link.
  uint32_t slots = 0;
  std::string symbol;

  bool operator==(const StraightKernel &) const = default;
};

struct Schedule {
  Program program;
  std::vector<ProvenShape> proofs;
  std::vector<StraightKernel> straightKernels;
  /// Gives the network ends of `program`'s rows, through `makeProxyPlan`. Older
  /// bundles have none.
  std::optional<Program> proxy;
  /// Every proof is Proof::reproducible. Older bundles do not say.
  bool reproducible = false;
  /// Likewise for Proof::ordered.
  bool ordered = false;
  /// From `decodeForCalls`, in place of `proofs`: their two sections.
  std::string_view unreadProofs, unreadWindows;

  /// These two are right however it was decoded.
  std::vector<ProvenShape> readProofs() const;
  std::optional<ProvenShape> findProof(const Shape &shape) const;
  bool operator==(const Schedule &) const = default;
};

struct CodeObject {
  /// Such as "x86-64-v3", "sm_90" (a cubin), "compute_90" (PTX), "gfx942",
  /// "emulator" or "emulator-tsan".
  std::string target;
  /// ELF, but for PTX.
  std::string image;

  bool operator==(const CodeObject &) const = default;
};

struct SourceFile {
  std::string path;
  std::string text;
  /// Reached only through an import, so its schedules are not in the bundle.
  bool imported = false;

  bool operator==(const SourceFile &) const = default;
};

struct Bundle {
  /// The version of the compiler that built it.
  std::string producer;
  /// In the order in which a user's are tried.
  std::vector<Schedule> schedules;
  std::vector<CodeObject> codeObjects;
  /// With `options`, enough to build the bundle again.
  std::vector<SourceFile> sources;
  std::vector<std::string> options;
  /// Movers and kernels know them by their positions.
  std::vector<OwnOperator> operators;

  /// Of the file. `decodeBundle` sets both and `encodeBundle` ignores them.
  uint32_t formatVersion = 0;
  uint64_t checksum = 0;
};

/// Equal bundles give equal bytes. It checks nothing, not even the limits.
std::string encodeBundle(const Bundle &bundle);

/// Every program of the result is verified. The error says what is wrong with
/// the bytes and does not name a file.
tl::expected<Bundle, std::string> decodeBundle(std::string_view bytes);

/// For the bundle inside a program, which is as sound as the program's own
/// code. It takes the checksum on trust and leaves out all code objects but the
/// host's, so a process that uses no GPU never reads their megabytes.
tl::expected<Bundle, std::string> decodeForHost(std::string_view bytes);
/// The same, but the proofs stay in `bytes`. They are most of the work, and a
/// job needs those of few schedules.
tl::expected<Bundle, std::string> decodeForCalls(std::string_view bytes);

/// The error starts with the path.
tl::expected<Bundle, std::string> readBundle(const std::string &path);

} // namespace ccc

#endif // CCC_FORMAT_BUNDLE_H
