#pragma once

#include <vector>

#include "actors/controller.hpp"
#include "actors/hpa/options.hpp"

namespace bellows::hpa {

[[nodiscard]] std::vector<Kind> watched_kinds();

[[nodiscard]] ControllerActor::Factory controller(Surroundings surroundings, Options options);

}  // namespace bellows::hpa
