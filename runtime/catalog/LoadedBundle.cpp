#include "runtime/catalog/LoadedBundle.h"

#include "runtime/catalog/BuiltinBundle.h"

#include <algorithm>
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
  uint32_t nextHandle = LoadedOperator::kFirstHandle;
};

Registry &registry() {
  // Never destroyed: other threads may still be in a call at exit.
  static auto *instance = new Registry;
  return *instance;
}

// The caller of these two holds the registry's mutex.

Result<std::vector<LoadedOperator>> loadOperators(const Bundle &bundle,
                                                  const MoverLibrary &library) {
  std::vector<LoadedOperator> operators;
  for (const OwnOperator &own : bundle.operators) {
    Result<MoverSet> movers = library.ownMovers(operators.size());
    if (!movers)
      return tl::unexpected(movers.error());
    if (registry().nextHandle == LoadedOperator::kEndOfHandles)
      return makeError(cccInvalidUsage,
                       "this process has loaded too many operators");
    operators.push_back(
        {own, registry().nextHandle++, nullptr, sizeOf(operators), *movers,
         own.fields.size() == 1 ? std::string(traitsOf(own.fields[0]).name)
                                : own.describeFields()});
  }
  return operators;
}

Result<const LoadedBundle *>
loadOnce(const std::shared_ptr<const Bundle> &bundle, std::string_view name,
         std::string_view highestTarget, const LoadedBundle *lender) {
  auto &loaded = registry().loaded;
  std::pair key(bundle->checksum, std::string(highestTarget));
  if (auto found = loaded.find(key); found != loaded.end())
    return &found->second;
  auto library = MoverLibrary::load(*bundle, highestTarget);
  auto operators = library.and_then(
      [&](const auto &code) { return loadOperators(*bundle, *code); });
  if (!operators)
    return makeError(operators.error().code, name, ": ",
                     operators.error().message);
  return &loaded
              .try_emplace(key, name, bundle, std::move(*library), lender,
                           std::move(*operators))
              .first->second;
}

} // namespace

LoadedBundle::LoadedBundle(std::string_view name,
                           std::shared_ptr<const Bundle> decoded,
                           std::unique_ptr<MoverLibrary> code,
                           const LoadedBundle *lender,
                           std::vector<LoadedOperator> operators)
    : origin(name), bundle(std::move(decoded)), library(std::move(code)),
      lender(lender), copies(library->copyMovers()),
      reductions(kElementTypes.size() * kOperatorNames.size()),
      ownOperators(std::move(operators)) {
  for (LoadedOperator &own : ownOperators)
    own.bundle = this;
  for (auto [type, op] : allReductions()) {
    Result<MoverSet> own = library->movers(type, op);
    hasEveryOperator &= own.has_value();
    reductions[indexOf(type, op)] =
        own || !lender ? own : lender->movers(type, op);
    Result<MoverSet> &movers = reductions[indexOf(type, op)];
    if (!movers || !std::ranges::count(kWireTypes, type))
      continue;
    if (Result<const LoadedBundle *> converting = withWireTypes()) {
      const MoverLibrary &converters = *(*converting)->library;
      movers->narrow = converters.converter(ElementType::F32, type);
      movers->widen = converters.converter(type, ElementType::F32);
    }
  }
}

Result<const LoadedBundle *> LoadedBundle::withWireTypes() const {
  if (library->converter(ElementType::F32, kWireTypes.front()))
    return this;
  if (lender)
    return lender->withWireTypes();
  return makeError(cccInvalidUsage, origin,
                   " is older than wire types; compile its schedules again "
                   "with this version of ccc");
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
    auto bundle = decodeForCalls(builtinBundleBytes());
    if (!bundle)
      return makeError(cccInternalError, kBuiltinName, ": ", bundle.error());
    decoded = std::make_shared<Bundle>(std::move(*bundle));
  }
  return loadOnce(decoded, kBuiltinName, highestTarget, /*lender=*/nullptr);
}

} // namespace ccc
