#pragma once

#include <string_view>

#include "api/core/node.hpp"

namespace bellows::nodes {

// Most GPUs that have MIG are divided in sevenths.
inline constexpr double mig_slices_per_gpu = 7;

// Whether a part of the name begins with a word such as "gpu", "tpu" or "nvidia".
[[nodiscard]] bool has_accelerator_word(std::string_view name);

// Whether a device plugin or a controller adds the resource to a node, and not the kubelet itself.
[[nodiscard]] inline bool is_extended_resource(std::string_view name) {
  return name.find('/') != std::string_view::npos;
}

// Whether the resource is a GPU, a slice of one, or a like device. Kubernetes does not tell these from extended
// resources that cost nothing, such as network interfaces, so this goes by the words in the name.
[[nodiscard]] bool is_accelerator(std::string_view name);

[[nodiscard]] bool offers_accelerator(const Node& node);

}  // namespace bellows::nodes
