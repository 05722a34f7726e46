#include "format/bundle/Bytes.h"
#include "format/bundle/Sections.h"

namespace ccc::bundle {

std::string encodeBytecode(const Program &program) {
  ByteWriter out;
  auto writeString = [&](const std::string &text) { out.string(text); };
  out.number(program.registers);
  out.fixedList(program.code);
  out.fixedList(program.constants);
  out.list(program.sites, [&](const Site &site) {
    out.number(site.file);
    out.number(site.line);
    out.number(site.column);
    out.list(site.variables, [&](const Site::Variable &variable) {
      out.number(variable.name);
      out.number(variable.reg);
    });
  });
  out.list(program.names, writeString);
  out.list(program.laneNames, writeString);
  return out.take();
}

tl::expected<void, std::string> decodeBytecode(std::string_view bytes,
                                               Program &program) {
  ByteReader in(bytes);
  auto readString = [&] { return std::string(in.string()); };
  auto readVariable = [&] {
    return Site::Variable{in.number(), in.number<uint16_t>()};
  };
  auto readSite = [&] {
    return Site{in.number(), in.number(), in.number(),
                in.list(/*itemBytes=*/2, readVariable)};
  };
  program.registers = in.number();
  program.code = in.fixedList<Instruction>();
  program.constants = in.fixedList<int64_t>();
  program.sites = in.list(/*itemBytes=*/4, readSite);
  program.names = in.list(/*itemBytes=*/1, readString);
  program.laneNames = in.list(/*itemBytes=*/1, readString);
  if (in.failed() || !in.atEnd())
    return tl::unexpected<std::string>("its bytecode section is malformed");
  return {};
}

} // namespace ccc::bundle
