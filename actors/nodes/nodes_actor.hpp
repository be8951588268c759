#pragma once

#include <vector>

#include "actors/controller.hpp"
#include "actors/nodes/options.hpp"

namespace bellows::nodes {

// `management` is the client of the cluster that holds the Cluster API objects.
[[nodiscard]] ControllerActor::Factory controller(Surroundings surroundings, ApiClient::Address management,
                                                  Options options);

}  // namespace bellows::nodes
