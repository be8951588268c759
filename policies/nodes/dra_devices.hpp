#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "api/core/devices.hpp"

// What the devices of DRA drivers mean to the node autoscaler.
namespace bellows::nodes {

// Whether the driver's devices are GPUs or the like. `declared` is the driver that the node's group names, if any.
[[nodiscard]] bool is_accelerator_driver(std::string_view driver, std::string_view declared = {});
[[nodiscard]] bool offers_accelerator(std::span<const ResourceSlicePtr> slices, std::string_view declared = {});
[[nodiscard]] bool offers_devices_of(std::span<const ResourceSlicePtr> slices, std::string_view driver);

// How much of a whole device it is: less than 1 for a MIG device.
[[nodiscard]] double size_of(const Device& device);
// The same, but 0 for a partition or a passthrough device that is listed beside the GPU that it would be made from.
[[nodiscard]] double offered_size_of(const Device& device);

// The slice as another node would publish it. No device of that node has the UUID or the serial number of one of these.
[[nodiscard]] ResourceSlicePtr on_another_node(const ResourceSlice& slice);

}  // namespace bellows::nodes
