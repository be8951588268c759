#pragma once

#include "actors/controller.hpp"
#include "actors/hpa/options.hpp"
#include "actors/policies/desk.hpp"

namespace bellows::hpa {

[[nodiscard]] ControllerActor::Factory controller(Surroundings surroundings, Options options, PolicyDesks policies);

}  // namespace bellows::hpa
