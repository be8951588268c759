#pragma once

namespace bellows {

// Where the prometheus policy looks in its PolicyEnvironment.
inline constexpr const char* prometheus_endpoint = "prometheus";
// Names with commas between them. "*" stands for all.
inline constexpr const char* prometheus_namespaces_setting = "prometheus.namespaces";

}  // namespace bellows
