#include "informers/informer.hpp"
#include "runtime/actor/caf_host.hpp"

namespace bellows {

BELLOWS_HOST(Informer);

}  // namespace bellows
