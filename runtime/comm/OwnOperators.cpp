#include "runtime/comm/OwnOperators.h"

#include "runtime/comm/OperatorApi.h"

#include <algorithm>

namespace ccc {
namespace {

constexpr const char *kFindOperator = "cccRedOpFind";
constexpr const char *kDescribeOperator = "cccRedOpGetInfo";

/// Parallel to kFieldTypes.
constexpr std::array<cccDataType_t, kFieldTypes.size()> kApiFieldTypes = {
    cccInt8,    cccInt16,    cccInt32,   cccInt64,
    cccFloat16, cccBfloat16, cccFloat32, cccFloat64};
static_assert(CCC_MAX_FIELDS == kMostElementBytes);
static_assert(LoadedOperator::kEndOfHandles == MadeOperators::kFirstHandle);

Result<size_t> findByHandle(std::string_view function, uint32_t handle,
                            OwnOperators operators) {
  auto found = std::ranges::find(operators, handle, &LoadedOperator::handle);
  if (found != operators.end())
    return found - operators.begin();
  return invalidArgument(function, "op is ", static_cast<int32_t>(handle),
                         ", which is not an operator of this communicator's "
                         "bundles");
}

bool isElementOf(const OwnOperator &own, ElementType type) {
  const ElementTraits &field = traitsOf(own.fields[0]), &given = traitsOf(type);
  return own.fields.size() == 1 &&
         (type == field.type || (field.isInteger() && given.isInteger() &&
                                 field.bytes == given.bytes));
}

Status findByName(cccRedOp_t *op, const char *name, OwnOperators operators) {
  if (!op || !name)
    return tl::unexpected(nullArgument(kFindOperator, op ? "name" : "op"));
  auto found = std::ranges::find(operators, name, &LoadedOperator::name);
  if (found == operators.end())
    return invalidArgument(
        kFindOperator, "no bundle has an operator '", name, "'; ",
        operators.empty()
            ? "they have none, so name one that does in CCC_BUNDLES"
            : "they have " + commaSeparated(operators, &LoadedOperator::name));
  *op = static_cast<cccRedOp_t>((*found)->handle);
  return {};
}

Status describeByHandle(uint32_t handle, cccRedOpInfo_t *info,
                        OwnOperators operators) {
  if (!info)
    return tl::unexpected(nullArgument(kDescribeOperator, "info"));
  if (info->size < sizeof *info)
    return invalidArgument(kDescribeOperator, "info->size is ", info->size,
                           "; set it to sizeof(cccRedOpInfo_t)");
  return findByHandle(kDescribeOperator, handle, operators)
      .map([&](size_t position) {
        const LoadedOperator &own = *operators[position];
        *info = {info->size, own.bytes(), own.commutative,
                 static_cast<int>(own.fields.size())};
        for (size_t i = 0; i < own.fields.size(); ++i) {
          info->fieldTypes[i] =
              kApiFieldTypes[std::ranges::find(kFieldTypes, own.fields[i]) -
                             kFieldTypes.begin()];
          info->fieldOffsets[i] = own.offsetOf(i);
        }
      });
}

} // namespace

Status checkOwnOperator(const CallKey &key, OwnOperators operators,
                        Signature &signature) {
  const char *function = functionOf(key.collective);
  Result<size_t> position = findByHandle(function, key.op, operators);
  if (!position)
    return tl::unexpected(position.error());
  const LoadedOperator &own = *operators[*position];
  if (key.datatype != cccRecord) {
    Result<ElementType> type = checkType(function, key.datatype);
    if (!type)
      return tl::unexpected(type.error());
    if (!isElementOf(own, *type))
      return invalidArgument(function, "datatype is ", traitsOf(*type).name,
                             ", but the operator ", own.name, " takes ",
                             own.elementName,
                             own.fields.size() > 1 ? "; pass cccRecord" : "");
  }
  signature.own = &own;
  signature.ownPosition = static_cast<uint8_t>(*position);
  return {};
}

} // namespace ccc

cccResult_t cccRedOpFind(cccRedOp_t *op, const char *name, cccComm_t comm) {
  using namespace ccc;
  return withOperatorsOf(comm, kFindOperator, [&](Communicator &communicator) {
    return findByName(op, name, communicator.bundleOperators());
  });
}

cccResult_t cccRedOpGetInfo(cccRedOp_t op, cccComm_t comm,
                            cccRedOpInfo_t *info) {
  using namespace ccc;
  return withOperatorsOf(
      comm, kDescribeOperator, [&](Communicator &communicator) {
        return describeByHandle(bitsOf(op), info,
                                communicator.bundleOperators());
      });
}
