#include "tools/ccc/topo/Show.h"

#include "runtime/base/Settings.h"
#include "runtime/topology/Description.h"
#include "runtime/topology/Detect.h"
#include "runtime/topology/Shipped.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/draw/Output.h"
#include "tools/ccc/topo/Views.h"

namespace ccc {

static Result<std::string> renderNode(const ShowOptions &options) {
  using namespace topo;
  Result<Settings> settings = readSettings();
  if (!settings)
    return tl::unexpected(settings.error());
  setLogLevel(settings->log);
  Result<Element> system =
      options.node
          ? loadDescription(*options.node)
          : describeThisNodeAsXml(Scope::Devices, settings->topologyFile);
  if (!system)
    return tl::unexpected(system.error());
  return buildTopology(*system, options.node.value_or(std::string(kThisNode)))
      .map([&](const Topology &node) {
        if (options.form == ShowOptions::Xml)
          return toXml(*system);
        if (options.form == ShowOptions::Svg)
          return drawNode(node);
        return options.form == ShowOptions::Json
                   ? reportNodeAsJson(node, settings->routing)
                   : reportNodeAsText(node, settings->routing);
      });
}

int showNode(const ShowOptions &options) {
  Result<std::string> text = renderNode(options);
  if (!text)
    return reportError(kExitUsage, text.error().message);
  return draw::writeOutput(options.output.value_or("-"), *text);
}

} // namespace ccc
