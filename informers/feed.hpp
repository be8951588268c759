#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "informers/informer.hpp"

namespace bellows {

using Informers = std::map<Kind, Informer::Address>;

// A controller's subscriptions. Name the informers among the controller's `needs`: a subscription does not survive
// its informer's restart.
class Feed {
 public:
  // Subscribes to each of the kinds, which must all have an informer.
  Feed(std::string subscriber, const Informers& informers, const std::vector<Kind>& kinds,
       const Recipient<Changes>& self)
      : subscriber_(std::move(subscriber)) {
    for (const Kind kind : kinds) {
      informers_.emplace(kind, informers.at(kind)).first->second.send(Subscribe{subscriber_, self});
    }
  }

  // Call once for each batch, when it has been applied.
  void acknowledge(Kind kind) const { informers_.at(kind).send(Acknowledge{subscriber_}); }
  void relist(Kind kind, std::uint64_t ticket) const { informers_.at(kind).send(Relist{subscriber_, ticket}); }

 private:
  std::string subscriber_;
  Informers informers_;
};

}  // namespace bellows
