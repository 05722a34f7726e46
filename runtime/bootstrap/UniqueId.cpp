#include "runtime/bootstrap/UniqueId.h"

#include "runtime/base/Log.h"
#include "runtime/base/Settings.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/bootstrap/Roots.h"
#include "runtime/socket/Digest.h"
#include "runtime/socket/Interfaces.h"

#include <sodium.h>
#include <sys/random.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <tuple>

namespace ccc {
namespace {

constexpr std::array<char, 4> kMagic = {'c', 'c', 'c', '!'};
constexpr uint32_t kFormat = 1;

struct Fields {
  std::array<char, 4> magic;
  uint32_t format;
  std::array<uint64_t, 2> name;
  std::array<char, 32> secret;
  uint32_t maker;
  // These two are zero if the root is local.
  RootKind rootKind;
  std::array<char, 59> root;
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

Result<Fields> drawFields() {
  Fields fields{.magic = kMagic, .format = kFormat};
  if (!fillRandomly(fields.name) || !fillRandomly(fields.secret))
    return makeSystemError("cannot draw a random id");
  return fields;
}

void setRoot(Fields &fields, RootKind kind, const Contact &root) {
  fields.rootKind = kind;
  root.encode(fields.root.size()).copy(fields.root.data(), fields.root.size());
}

cccUniqueId seal(Fields fields) {
  fields.checksum = checksumOf(fields);
  return std::bit_cast<cccUniqueId>(fields);
}

JobKey keyOf(const Fields &fields) {
  return {.name = concat("ccc-", fields.name[0], '-', fields.name[1]),
          .secret = std::string(fields.secret.begin(), fields.secret.end()),
          .rootKind = fields.rootKind,
          .maker = fields.maker};
}

Fields withSecretFrom(const cccUniqueId &parent, Fields fields) {
  fields.secret = std::bit_cast<decltype(fields.secret)>(
      keyedDigest(keyOf(std::bit_cast<Fields>(parent)).secret,
                  concat("the secret of ", keyOf(fields).name)));
  return fields;
}

Status becomeRoot(Fields &fields, std::string_view interfaces) {
  JobKey key = keyOf(fields);
  key.rootKind = RootKind::Maker;
  return openRoot(key, interfaces).map([&](const Contact &root) {
    setRoot(fields, RootKind::Maker, root);
    fields.maker = processTag();
  });
}

struct ProcessTag {
  ProcessTag() {
    if (!fillRandomly(value))
      value = getpid();
  }
  uint32_t value = 0;
};

} // namespace

uint32_t processTag() { return perProcess<ProcessTag>().value; }

Result<cccUniqueId> makeLocalId() { return drawFields().map(seal); }

Result<cccUniqueId> makeUniqueId() {
  return drawFields().map([](Fields fields) {
    // A bad setting is reported when a communicator is created.
    Settings settings;
    std::ignore = readUsableSettings(settings);
    const std::string &filter = settings.network.interfaces;
    if (Status root = becomeRoot(fields, filter); !root) {
      fields.maker = networkNamespace();
      bool isOffline = filter.empty() && fields.maker != kUnknownNamespace &&
                       !Interfaces::list("");
      log(isOffline ? LogLevel::Info : LogLevel::Warn,
          "the new id serves only this machine: ", root.error().message);
    }
    return seal(fields);
  });
}

Result<cccUniqueId> deriveUniqueId(std::string_view secret,
                                   std::string_view jobName,
                                   std::string_view host, uint16_t port) {
  // Argon2id's passes and memory: some tens of milliseconds for each guess.
  constexpr size_t kPasses = 2, kMemoryBytes = 19 << 20;
  Fields fields{.magic = kMagic, .format = kFormat};
  std::array<uint8_t, sizeof fields.name + sizeof fields.secret> derived{};
  Digest salt = keyedDigest(jobName, concat(host, ':', port));
  if (secret.empty())
    return makeError(cccInvalidUsage, "the job's secret is empty");
  if (crypto_pwhash(derived.data(), derived.size(), secret.data(),
                    secret.size(), salt.data(), kPasses, kMemoryBytes,
                    crypto_pwhash_ALG_ARGON2ID13) != 0)
    return makeSystemError("cannot derive the job's id");
  std::memcpy(&fields.name, derived.data(), sizeof fields.name);
  std::memcpy(&fields.secret, &derived[sizeof fields.name],
              sizeof fields.secret);
  return Contact::resolve(std::string(host), port)
      .map([&](const Contact &root) {
        setRoot(fields, RootKind::FirstRank, root);
        return seal(fields);
      });
}

Result<cccUniqueId> makeInvitation(const cccUniqueId &parent, bool spansNodes,
                                   std::string_view interfaces) {
  return drawFields().and_then([&](Fields fields) {
    fields = withSecretFrom(parent, fields);
    bool isLocal = !spansNodes ||
                   std::bit_cast<Fields>(parent).rootKind == RootKind::Local;
    return (isLocal ? Status() : becomeRoot(fields, interfaces)).map([&] {
      fields.secret = {};
      return seal(fields);
    });
  });
}

cccUniqueId acceptInvitation(const cccUniqueId &parent,
                             const cccUniqueId &invitation) {
  return seal(withSecretFrom(parent, std::bit_cast<Fields>(invitation)));
}

void withdrawInvitation(const cccUniqueId &invitation) {
  JobKey key = keyOf(std::bit_cast<Fields>(invitation));
  RootLease(key).end(/*hasStarted=*/true);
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
  JobKey key = keyOf(fields);
  if (key.rootKind == RootKind::Local)
    return key;
  std::string_view encoded(fields.root.data(), fields.root.size());
  std::optional<Contact> root = Contact::decode(encoded);
  if (!root || key.rootKind > RootKind::FirstRank)
    return makeError(cccInvalidArgument,
                     "the unique id is invalid: its address is malformed");
  key.root = std::move(*root);
  return key;
}

} // namespace ccc
