#include "policies/cel/value.hpp"

#include <set>

#include <fmt/core.h>

#include "api/overloaded.hpp"
#include "api/text.hpp"

namespace bellows::cel {
namespace {

Value value_of(const DeviceAttribute& attribute) {
  return std::visit(
      Overloaded{[](std::monostate /*unknown*/) -> Value { return Failure{"an attribute's type is not known"}; },
                 [](bool flag) -> Value { return flag; }, [](std::int64_t number) -> Value { return number; },
                 [](const std::string& text) -> Value { return std::string_view(text); },
                 [](const VersionAttribute& version) -> Value {
                   const std::optional<Semver> parsed = Semver::parse(version.text);
                   return parsed ? Value(*parsed) : Value(Failure{"an attribute is not a valid version"});
                 }},
      attribute);
}

}  // namespace

Value Evaluation::entry(const DeviceMap& map, std::string_view name) {
  if (!map.domain) {
    // Kubernetes gives an empty map for a domain that the device does not have.
    return DeviceMap{map.of_capacity, name};
  }
  charge_for(*map.domain);
  const bool own = *map.domain == slice_.driver;
  const std::string qualified = own ? std::string() : fmt::format("{}/{}", *map.domain, name);
  const std::string_view key = own ? name : qualified;
  if (name.find('/') != std::string_view::npos) {
    return Optional{};
  }
  if (const Quantity* amount = map.of_capacity ? device_.capacity.find(key) : nullptr) {
    return *amount;
  }
  if (const DeviceAttribute* attribute = map.of_capacity ? nullptr : device_.attributes.find(key)) {
    return value_of(*attribute);
  }
  if (slice_.described) {
    return Failure{keep(fmt::format("the group's description does not give the {} {}",
                                    map.of_capacity ? "capacity" : "attribute", printable(name, 64))),
                   true};
  }
  return Optional{};
}

void Evaluation::charge_for_reading(const Value& value) {
  if (const auto* text = value.get<std::string_view>()) {
    charge_for(*text);
  } else if (const auto* version = value.get<Semver>()) {
    charge(version->prerelease.size() / 2);
  }
}

Value Evaluation::find(const Value& container, const Value& key) {
  const auto* name = key.get<std::string_view>();
  if (const auto* map = container.get<DeviceMap>(); map != nullptr && name != nullptr) {
    charge_for(*name);
    return entry(*map, *name);
  }
  if (container.get<DeviceObject>() != nullptr && name != nullptr) {
    if (*name == "driver") {
      return std::string_view(slice_.driver);
    }
    if (*name == "attributes" || *name == "capacity") {
      return DeviceMap{*name == "capacity"};
    }
    return Failure{keep(fmt::format("device.{} is not supported", printable(*name, 64)))};
  }
  const auto* position = key.get<std::int64_t>();
  if (const auto* list = container.get<List>(); list != nullptr && position != nullptr) {
    return *position >= 0 && *position < std::ssize(*list->items) ? (*list->items)[static_cast<std::size_t>(*position)]
                                                                  : Value(Optional{});
  }
  return wrong_types;
}

Value Evaluation::keys(const DeviceMap& map) {
  if (slice_.described) {
    return Failure{"the group's description does not list a device's attributes and capacities", true};
  }
  std::set<std::string_view> found;
  const auto collect = [&](const auto& entries) {
    charge(entries.size());
    for (const auto& each : entries) {
      const std::string_view key = each.first;
      const std::size_t slash = key.find('/');
      const bool own = slash == std::string_view::npos;
      const std::string_view domain = own ? std::string_view(slice_.driver) : key.substr(0, slash);
      if (!map.domain) {
        found.insert(domain);
      } else if (*map.domain == domain) {
        found.insert(own ? key : key.substr(slash + 1));
      }
    }
  };
  map.of_capacity ? collect(device_.capacity) : collect(device_.attributes);
  return keep(std::vector<Value>(found.begin(), found.end()));
}

Value Evaluation::elements(const Value& container) {
  if (const auto* map = container.get<DeviceMap>()) {
    return keys(*map);
  }
  return container.get<List>() != nullptr || container.get<Failure>() != nullptr ? container : Value(wrong_types);
}

}  // namespace bellows::cel
