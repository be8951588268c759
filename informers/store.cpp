#include "informers/store.hpp"

#include <algorithm>

namespace bellows {
namespace {

bool same_version(const Object& left, const Object& right) {
  return left.uid == right.uid && left.resource_version == right.resource_version;
}

}  // namespace

void Store::put(const ObjectPtr& object) {
  const auto [at, added] = objects_.insert(object);
  if (added) {
    record({nullptr, object});
  } else if (!same_version(**at, *object)) {
    auto node = objects_.extract(at);
    const Change change{std::exchange(node.value(), object), object};
    objects_.insert(std::move(node));
    record(change);
  }
}

void Store::remove(const ObjectPtr& object) {
  if (const auto node = objects_.extract(object)) {
    record({node.value(), nullptr});
  }
}

void Store::replace(const std::string& ns, std::vector<ObjectPtr> listed) {
  std::ranges::sort(listed, ByKey{});
  auto at = objects_.lower_bound(std::make_shared<Object>(Object{.ns = ns}));
  while (at != objects_.end() && (ns.empty() || (*at)->ns == ns)) {
    const ObjectPtr cached = *at++;
    if (!std::ranges::binary_search(listed, cached, ByKey{})) {
      remove(cached);
    }
  }
  for (const ObjectPtr& object : listed) {
    put(object);
  }
}

ObjectPtr Store::deduplicate(ObjectPtr object) const {
  const auto cached = objects_.find(object);
  if (cached != objects_.end() && same_version(**cached, *object)) {
    return *cached;
  }
  return object;
}

void Store::record(const Change& change) {
  unusable_ += change.after && !change.after->usable() ? 1 : 0;
  unusable_ -= change.before && !change.before->usable() ? 1 : 0;
  observer_(change);
}

}  // namespace bellows
