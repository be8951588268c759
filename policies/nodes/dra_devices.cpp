#include "policies/nodes/dra_devices.hpp"

#include <algorithm>

#include "api/lower_case.hpp"
#include "api/text.hpp"
#include "policies/nodes/accelerators.hpp"

namespace bellows::nodes {
namespace {

std::string_view text_attribute(const Device& device, std::string_view name) {
  const std::string* text = std::get_if<std::string>(device.attributes.find(name));
  return text == nullptr ? std::string_view() : *text;
}

bool identifies_device(const std::string& attribute) {
  const std::string name = lower_case(attribute);
  return name.find("uuid") != std::string::npos || name.find("serial") != std::string::npos;
}

}  // namespace

// Only the first part of the name counts: compute-domain.nvidia.com offers channels between GPUs.
bool is_accelerator_driver(std::string_view driver, std::string_view declared) {
  return driver == declared || has_accelerator_word(driver.substr(0, driver.find('.')));
}

bool offers_accelerator(std::span<const ResourceSlicePtr> slices, std::string_view declared) {
  return std::ranges::any_of(slices, [declared](const ResourceSlicePtr& each) {
    return !each->devices.empty() && is_accelerator_driver(each->driver, declared);
  });
}

bool offers_devices_of(std::span<const ResourceSlicePtr> slices, std::string_view driver) {
  return std::ranges::any_of(
      slices, [driver](const ResourceSlicePtr& each) { return !each->devices.empty() && each->driver == driver; });
}

// NVIDIA's driver gives the profile as "3g.40gb".
double size_of(const Device& device) {
  std::string_view profile = text_attribute(device, "profile");
  const std::optional<std::uint32_t> slices = parse_number<std::uint32_t>(take_digits(profile));
  return slices && text_attribute(device, "type") == "mig" ? std::min(*slices / mig_slices_per_gpu, 1.0) : 1;
}

double offered_size_of(const Device& device) {
  const std::string_view type = text_attribute(device, "type");
  return type == "vfio" || (type == "mig" && device.unsimulated == "consumesCounters") ? 0 : size_of(device);
}

ResourceSlicePtr on_another_node(const ResourceSlice& slice) {
  auto copy = std::make_shared<ResourceSlice>(slice);
  for (Device& device : copy->devices) {
    for (const auto& [name, value] : device.attributes) {
      if (std::holds_alternative<std::string>(value) && identifies_device(name)) {
        std::get<std::string>(device.attributes[name]) += "(new)";
      }
    }
  }
  return copy;
}

}  // namespace bellows::nodes
