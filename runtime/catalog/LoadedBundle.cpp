#include "runtime/catalog/LoadedBundle.h"

#include "runtime/catalog/BuiltinBundle.h"

#include <map>
#include <mutex>
#include <utility>

namespace ccc {
namespace {

constexpr std::string_view kBuiltinName = "the built-in bundle";

struct Registry {
  std::mutex mutex;
  /// The first has only the host's code.
  std::shared_ptr<const Bundle> builtin, wholeBuiltin;
  /// By checksum and highest target.
  std::map<std::pair<uint64_t, std::string>, LoadedBundle> loaded;
};

Registry &registry() {
  // Never destroyed: other threads may still be in a call at exit.
  static auto *instance = new Registry;
  return *instance;
}

/// The caller holds the registry's mutex.
Result<const LoadedBundle *>
loadOnce(const std::shared_ptr<const Bundle> &bundle, std::string_view name,
         std::string_view highestTarget, const LoadedBundle *lender) {
  auto &loaded = registry().loaded;
  std::pair key(bundle->checksum, std::string(highestTarget));
  if (auto found = loaded.find(key); found != loaded.end())
    return &found->second;
  auto library = MoverLibrary::load(*bundle, highestTarget);
  if (!library)
    return makeError(library.error().code, name, ": ", library.error().message);
  return &loaded.try_emplace(key, name, bundle, std::move(*library), lender)
              .first->second;
}

} // namespace

LoadedBundle::LoadedBundle(std::string_view name,
                           std::shared_ptr<const Bundle> decoded,
                           std::unique_ptr<MoverLibrary> code,
                           const LoadedBundle *lender)
    : origin(name), bundle(std::move(decoded)), library(std::move(code)),
      lender(lender), copies(library->copyMovers()),
      reductions(kElementTypes.size() * kOperatorNames.size()) {
  for (auto [type, op] : allReductions()) {
    Result<MoverSet> own = library->movers(type, op);
    hasEveryOperator &= own.has_value();
    reductions[indexOf(type, op)] =
        own || !lender ? own : lender->movers(type, op);
  }
}

Result<const LoadedBundle *> LoadedBundle::withEveryOperator() const {
  if (hasEveryOperator)
    return this;
  if (lender)
    return lender->withEveryOperator();
  return makeError(cccInvalidUsage, origin,
                   " is older than this operator; compile its schedules again "
                   "with this version of ccc");
}

Result<std::span<const CodeObject>> LoadedBundle::codeObjects() const {
  std::lock_guard lock(registry().mutex);
  if (bundle != registry().builtin)
    return bundle->codeObjects;
  std::shared_ptr<const Bundle> &whole = registry().wholeBuiltin;
  if (!whole) {
    auto decoded = decodeBundle(builtinBundleBytes());
    if (!decoded)
      return makeError(cccInternalError, kBuiltinName, ": ", decoded.error());
    whole = std::make_shared<Bundle>(std::move(*decoded));
  }
  return whole->codeObjects;
}

Result<const LoadedBundle *>
LoadedBundle::fromFile(const std::string &path,
                       std::string_view highestTarget) {
  tl::expected<Bundle, std::string> bundle = readBundle(path);
  if (!bundle)
    return makeError(cccInvalidUsage, "cannot use the bundle ", bundle.error());
  Result<const LoadedBundle *> lender = builtin(highestTarget);
  if (!lender)
    return lender;
  std::lock_guard lock(registry().mutex);
  return loadOnce(std::make_shared<Bundle>(std::move(*bundle)), path,
                  highestTarget, *lender);
}

Result<const LoadedBundle *>
LoadedBundle::builtin(std::string_view highestTarget) {
  std::lock_guard lock(registry().mutex);
  std::shared_ptr<const Bundle> &decoded = registry().builtin;
  if (!decoded) {
    auto bundle = decodeForHost(builtinBundleBytes());
    if (!bundle)
      return makeError(cccInternalError, kBuiltinName, ": ", bundle.error());
    decoded = std::make_shared<Bundle>(std::move(*bundle));
  }
  return loadOnce(decoded, kBuiltinName, highestTarget, /*lender=*/nullptr);
}

} // namespace ccc
