#include "runtime/bootstrap/UniqueId.h"

#include "runtime/base/System.h"

#include <sys/random.h>

#include <array>
#include <bit>
#include <cstddef>
#include <span>

namespace ccc {
namespace {

constexpr std::array<char, 4> kMagic = {'c', 'c', 'c', '!'};
constexpr uint32_t kFormat = 1;

struct Fields {
  std::array<char, 4> magic;
  uint32_t format;
  std::array<uint64_t, 2> name;
  std::array<char, 32> secret;
  /// Zero: room for a network address.
  std::array<char, 64> address;
  uint64_t checksum;
};
static_assert(sizeof(Fields) == sizeof(cccUniqueId));

/// FNV-1a. A damaged id would otherwise show only as a timeout.
uint64_t checksumOf(const Fields &fields) {
  uint64_t hash = 0xcbf29ce484222325;
  for (std::byte byte :
       std::as_bytes(std::span(&fields, 1)).first(offsetof(Fields, checksum)))
    hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

template <typename T>
bool fillRandomly(T &value) {
  static_assert(sizeof(T) <= 256, "a longer request may be cut short");
  return retryInterrupted([&] { return getrandom(&value, sizeof(T), 0); }) >= 0;
}

} // namespace

Result<cccUniqueId> makeUniqueId() {
  Fields fields{.magic = kMagic, .format = kFormat};
  if (!fillRandomly(fields.name) || !fillRandomly(fields.secret))
    return makeSystemError("cannot draw a random id");
  fields.checksum = checksumOf(fields);
  return std::bit_cast<cccUniqueId>(fields);
}

Result<cccUniqueId> makeLocalId() { return makeUniqueId(); }

Result<cccUniqueId> deriveUniqueId(std::string_view, std::string_view,
                                   std::string_view, uint16_t) {
  return makeError(cccInternalError, "ids cannot be derived yet");
}

Result<JobKey> decodeUniqueId(const cccUniqueId &id) {
  auto fields = std::bit_cast<Fields>(id);
  if (fields.magic != kMagic)
    return makeError(cccInvalidArgument,
                     "the unique id is invalid: it does not come from "
                     "cccGetUniqueId");
  if (fields.format != kFormat)
    return makeError(cccInvalidArgument,
                     "the unique id is invalid: it has format ", fields.format,
                     ", and this version of ccc reads format ", kFormat);
  if (fields.checksum != checksumOf(fields))
    return makeError(cccInvalidArgument,
                     "the unique id is invalid: it was damaged or cut short; "
                     "pass all its ",
                     sizeof(id), " bytes");
  return JobKey{concat("ccc-", fields.name[0], '-', fields.name[1]),
                std::string(fields.secret.begin(), fields.secret.end())};
}

} // namespace ccc
