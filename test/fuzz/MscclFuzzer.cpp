// The reader of MSCCL XML, and the translation of whatever it accepts.

#include "test/fuzz/Target.h"
#include "tools/ccc/import/Translate.h"

namespace ccc::fuzz {
namespace {

/// Has what the example lacks: a root, scratch, counts, and local steps.
constexpr std::string_view kSmallReduce =
    R"(<algo coll="reduce" root="1" ngpus="2" nchunksperloop="2" inplace="0">
<gpu id="0" i_chunks="2"><tb id="0" send="1" recv="-1" chan="0">
<step type="s" srcbuf="i" srcoff="0" cnt="2"/></tb></gpu>
<gpu id="1" i_chunks="2" o_chunks="2" s_chunks="9"><copy i_off="0" o_off="0"/>
<tb id="0" send="-1" recv="0" chan="0">
<step type="r" dstbuf="s" dstoff="3" cnt="2" hasdep="1"/></tb>
<tb id="1" send="-1" recv="-1" chan="-1">
<step type="cpy" srcbuf="i" srcoff="1" dstbuf="o" dstoff="1" cnt="1"/>
<step type="nop" depid="0" deps="0"/>
<step type="re" srcbuf="s" srcoff="3" dstbuf="o" dstoff="0" cnt="2"/>
</tb></gpu></algo>)";

} // namespace

std::vector<std::string> makeSeeds() {
  return {std::string(kSmallReduce), contentsOf("examples/msccl_ring.xml")};
}

bool feed(std::string_view input) {
  auto schedule =
      msccl::readAlgo(input, "t.xml", {}).and_then([](const msccl::Algo &algo) {
        return msccl::translate(algo, "t");
      });
  if (!schedule) {
    require(schedule.error().starts_with("t.xml:"),
            "a refusal to name the file");
    return false;
  }
  require(schedule->text.size() <= limits::kSourceBytes,
          "a schedule that the compiler can open");
  return true;
}

} // namespace ccc::fuzz
