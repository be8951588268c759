#include "policies/nodes/accelerators.hpp"

#include <algorithm>
#include <array>

namespace bellows::nodes {

bool has_accelerator_word(std::string_view name) {
  static constexpr auto beginnings =
      std::to_array<std::string_view>({"accelerator", "ascend", "cambricon", "directx", "fpga", "gaudi", "gpu",
                                       "graphcore", "neuron", "npu", "nvidia", "tenstorrent", "tpu", "vgpu", "xilinx"});
  while (!name.empty()) {
    if (std::ranges::any_of(beginnings, [name](std::string_view each) { return name.starts_with(each); })) {
      return true;
    }
    const std::size_t end = name.find_first_of("./-_");
    name.remove_prefix(end == std::string_view::npos ? name.size() : end + 1);
  }
  return false;
}

bool is_accelerator(std::string_view name) {
  // Plugins that share a GPU also offer its memory, in amounts that are no count of devices.
  return is_extended_resource(name) && name.substr(name.find('/')).find("mem") == std::string_view::npos &&
         has_accelerator_word(name);
}

bool offers_accelerator(const Node& node) {
  return std::ranges::any_of(node.allocatable, [](const ResourceList::Entry& each) {
    return each.second > Quantity() && is_accelerator(each.first);
  });
}

}  // namespace bellows::nodes
