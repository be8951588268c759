#include "actors/controller.hpp"
#include "runtime/actor/caf_host.hpp"

namespace bellows {

BELLOWS_HOST(Elector);
BELLOWS_HOST(ControllerActor);

}  // namespace bellows
