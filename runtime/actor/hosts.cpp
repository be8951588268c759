#include "runtime/actor/caf_host.hpp"
#include "runtime/journal/journal.hpp"
#include "runtime/kube/api.hpp"

namespace bellows {

BELLOWS_HOST(ApiClient);
BELLOWS_HOST(Journal);

}  // namespace bellows
