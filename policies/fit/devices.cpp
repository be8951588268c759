#include "policies/fit/devices.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace bellows::fit {
namespace {

// The API server refuses a longer status.reservedFor.
constexpr std::int32_t max_consumers = 256;
// Work beyond the usual is limited for each snapshot, so that no claim delays other pods, and no namespace another.
constexpr std::int64_t usual_work_per_device = 200;
constexpr std::int64_t max_excess_of_needs = 1'000'000;
constexpr std::int64_t max_excess_of_namespace = 5 * max_excess_of_needs;

std::string cannot_read(const Object& object) {
  return fmt::format("{} {} cannot be read: {}", resource_of(object.kind).kind, object.key().text(), *object.defect);
}

}  // namespace

Devices::Claim* Devices::find_claim(const ObjectKey& key) {
  const auto [entry, added] = claims_.try_emplace(key);
  Claim& claim = entry->second;
  if (added) {
    claim.object = cluster_.objects.find<ResourceClaim>(Kind::ResourceClaim, key).get();
  }
  if (!added || claim.object == nullptr) {
    return claim.object == nullptr ? nullptr : &claim;
  }
  const std::vector<PodPtr>& users = cluster_.users_of_resource_claim(key);
  claim.users = static_cast<std::int32_t>(users.size());
  for (const std::string& uid : claim.object->reserved_for) {
    claim.other_consumers += std::ranges::find(users, uid, &Pod::uid) == users.end() ? 1 : 0;
  }
  if (const std::optional<ResourceClaim::Allocation>& real = claim.object->allocation) {
    auto allocation = std::make_shared<Allocation>();
    for (const DeviceId& id : real->devices) {
      allocation->counters.push_back(pools_.claims_on(id.driver, id.pool, id.device));
    }
    if (real->node_selector) {
      allocation->selectors.push_back(&*real->node_selector);
    }
    claim.allocation = std::move(allocation);
  }
  return &claim;
}

void Devices::add_use(const Pod& pod, Claim& claim, bool own, Needs& needs) {
  const ResourceClaim& object = *claim.object;
  if (!object.usable()) {
    needs.doubt = cannot_read(object);
  } else if (object.terminating) {
    needs.refusal = fmt::format("resourceclaim \"{}\" is being deleted", object.name);
  } else if (own && !object.allocation) {
    needs.uses.push_back({&allocator_.wanted(object.wants)});
  } else if (std::ranges::count(needs.uses, &claim, &Needs::Use::claim) == 0) {
    const bool reserved = pod.node_name.empty() && std::ranges::count(object.reserved_for, pod.uid) > 0;
    needs.uses.push_back({&allocator_.wanted(object.wants), &claim, reserved});
  }
}

// The controller makes a claim again if the pod's status names one that is missing, or is another pod's.
void Devices::add_generated(const Pod& pod, const PodResourceClaim& entry, Needs& needs) {
  const std::string* name = pod.generated_claims->find(entry.name);
  if (name != nullptr && name->empty()) {
    return;
  }
  Claim* made = name != nullptr && pod.node_name.empty() ? find_claim({pod.ns, *name}) : nullptr;
  if (made != nullptr && (made->object->controller_uid == pod.uid || !made->object->usable())) {
    return add_use(pod, *made, true, needs);
  }
  const auto source =
      cluster_.objects.find<ResourceClaimTemplate>(Kind::ResourceClaimTemplate, {pod.ns, entry.claim_template});
  if (!source) {
    needs.refusal = fmt::format("resourceclaimtemplate \"{}\" not found", entry.claim_template);
  } else if (!source->usable()) {
    needs.doubt = cannot_read(*source);
  } else {
    needs.uses.push_back({&allocator_.wanted(source->wants)});
  }
}

const Devices::Needs& Devices::needs_of(const Pod& pod) {
  Needs needs{.ns = pod.ns};
  if (!cluster_.knows_devices()) {
    needs.doubt =
        "the pod has resourceClaims, and resource.k8s.io/v1 is not served, is forbidden to Bellows, or is turned off "
        "by --enable-dynamic-resource-allocation=false";
    return *needs_.insert(std::move(needs)).first;
  }
  for (const PodResourceClaim& entry : pod.spec->resource_claims) {
    if (!entry.claim_template.empty()) {
      add_generated(pod, entry, needs);
    } else if (entry.claim.empty()) {
      needs.doubt = fmt::format("\"{}\" in the pod's resourceClaims names neither a claim nor a template", entry.name);
    } else if (Claim* claim = find_claim({pod.ns, entry.claim})) {
      add_use(pod, *claim, false, needs);
    } else {
      needs.refusal = fmt::format("could not find ResourceClaim \"{}/{}\"", pod.ns, entry.claim);
    }
  }
  for (const Needs::Use& use : needs.uses) {
    if (needs.refusal.empty() && (use.claim == nullptr || !use.claim->object->allocation)) {
      needs.refusal = use.wanted->refusal;
    }
  }
  return *needs_.insert(std::move(needs)).first;
}

Devices::Holder Devices::bound_holder(const Pod& pod) {
  Holder holder{&pod};
  bool known = std::ranges::all_of(pod.spec->resource_claims, [&pod](const PodResourceClaim& entry) {
    return !entry.claim.empty() || pod.generated_claims->find(entry.name) != nullptr;
  });
  for (const ObjectKey& key : resource_claims_of(pod)) {
    Claim* claim = find_claim(key);
    known = known && claim != nullptr && claim->object->allocation;
    if (claim != nullptr) {
      holder.claims.push_back(claim);
    }
  }
  if (!known && !pod.terminating) {
    holder.doubt = fmt::format("pod {} on the node has a claim whose devices are not known", pod.key().text());
  }
  return holder;
}

Devices::Holders& Devices::holders_on(NodeId id) {
  const auto [entry, added] = holders_.try_emplace(id);
  if (const NodeEntry* host = node_infos_[id].host; added && host != nullptr) {
    for (const PodPtr& pod : host->occupancy.pods) {
      if (!pod->spec->resource_claims.empty()) {
        entry->second.push_back(std::make_shared<const Holder>(bound_holder(*pod)));
      }
    }
  }
  return entry->second;
}

bool Devices::reaches(const Allocation& allocation, NodeId id) const {
  const auto selects = [&](const NodeSelector* selector) { return selector->matches(*node_infos_[id].node); };
  return allocation.node ? *allocation.node == id : std::ranges::all_of(allocation.selectors, selects);
}

DeviceAllocator::Outcome Devices::allocate(const Needs& needs, std::span<const DeviceAllocator::Wanted* const> wanted,
                                           NodeId id) {
  std::int64_t& own = excess_by_needs_[&needs];
  std::int64_t& shared = excess_by_namespace_[needs.ns];
  const std::int64_t left = std::min(max_excess_of_needs - own, max_excess_of_namespace - shared);
  if (left <= 0) {
    return {Rule::Unknown, too_much_work};
  }
  const DevicePools::Reachable& node = pools_.from(id);
  const std::int64_t usual_end = allocator_.work() + usual_work_per_device * (std::ssize(node.offers) + 1);
  DeviceAllocator::Outcome outcome = allocator_.allocate(wanted, node, usual_end + left);
  const std::int64_t excess = std::max<std::int64_t>(allocator_.work() - usual_end, 0);
  own += excess;
  shared += excess;
  return outcome;
}

Devices::Verdict Devices::judge(const Needs& needs, NodeId id) {
  Verdict verdict;
  std::vector<const DeviceAllocator::Wanted*> wanted;
  for (const Needs::Use& use : needs.uses) {
    const Claim* claim = use.claim;
    const std::int32_t others = claim == nullptr ? 0 : claim->users + claim->other_consumers - (use.reserved ? 1 : 0);
    const bool allocated = claim != nullptr && claim->allocation;
    if (allocated && others >= max_consumers) {
      return {Rule::ResourceClaimFull, "resourceclaim in use"};
    }
    if (allocated && reaches(*claim->allocation, id)) {
      continue;
    }
    // With no other consumer, kube-scheduler deallocates the claim and tries again.
    if (allocated && others > 0) {
      return {Rule::ResourceClaimAffinity, "resourceclaim not available on the node"};
    }
    verdict.allocating.push_back(&use);
    wanted.push_back(use.wanted);
  }
  if (!needs.doubt.empty()) {
    return {Rule::Unknown, needs.doubt};
  }
  if (wanted.empty()) {
    verdict.picks.emplace();
    return verdict;
  }
  DeviceAllocator::Outcome outcome = allocate(needs, wanted, id);
  if (outcome.rule != Rule::None) {
    return {outcome.rule, outcome.why};
  }
  verdict.picks = std::move(outcome.picks);
  for (const auto& holder : holders_on(id)) {
    if (!holder->doubt.empty()) {
      verdict.rule = Rule::Unknown;
      verdict.why = holder->doubt;
    }
  }
  return verdict;
}

bool Devices::may_provide(const std::string& resource, NodeId id) {
  return (cluster_.class_resources.contains(resource) || resource.starts_with("deviceclass.resource.kubernetes.io/")) &&
         !pools_.from(id).offers.empty();
}

std::vector<NodeDevice> Devices::local_to(NodeId id) {
  const Node& node = *node_infos_[id].node;
  if (node.slices.empty() && cluster_.slices_naming(node.name).empty()) {
    return {};
  }
  std::unordered_map<const std::int32_t*, const Pod*> users;
  const auto note = [&users](const AllocationPtr& allocation, const Pod* pod) {
    for (std::size_t at = 0; allocation && at < allocation->counters.size(); ++at) {
      users.emplace(allocation->counters[at], pod);
    }
  };
  for (const auto& holder : holders_on(id)) {
    std::ranges::for_each(holder->own, [&](const AllocationPtr& each) { note(each, holder->pod); });
    std::ranges::for_each(holder->claims, [&](const Claim* each) { note(each->allocation, holder->pod); });
  }
  std::vector<NodeDevice> devices;
  for (const DevicePools::Offer& offer : pools_.from(id).offers) {
    if (offer.local) {
      devices.push_back({offer.slice, offer.device, *offer.claims > 0, users[offer.claims]});
    }
  }
  return devices;
}

Devices::AllocationPtr Devices::allocation_of(std::uint32_t claim, const std::vector<DevicePick>& picks, NodeId id) {
  auto allocation = std::make_shared<Allocation>();
  for (const DevicePick& pick : picks) {
    const DevicePools::Offer& offer = pools_.from(id).offers[pick.device];
    if (pick.claim != claim) {
      continue;
    }
    if (!pick.admin_access) {
      allocation->counters.push_back(offer.claims);
    }
    if (offer.local) {
      allocation->node = id;
    } else if (offer.slice->node_selector) {
      allocation->selectors.push_back(&*offer.slice->node_selector);
    }
  }
  return allocation;
}

void Devices::count(const AllocationPtr& allocation, std::int32_t sign) {
  if (allocation) {
    std::ranges::for_each(allocation->counters, [sign](std::int32_t* counter) { *counter += sign; });
    edits_.back().counted.emplace_back(allocation, sign);
  }
}

void Devices::set(Claim& claim, AllocationPtr allocation, std::int32_t users) {
  edits_.back().claims.emplace_back(&claim, claim);
  if (allocation != claim.allocation) {
    count(claim.allocation, -1);
    count(allocation, 1);
  }
  claim.allocation = std::move(allocation);
  claim.users = users;
}

void Devices::reserve(const Pod& pod, const Needs& needs, NodeId id) {
  const Verdict verdict = needs.refusal.empty() ? judge(needs, id) : Verdict{Rule::ClaimUnusable};
  edits_.push_back({id, holders_on(id)});
  Holder holder{&pod};
  if (verdict.picks) {
    for (std::uint32_t at = 0; at < verdict.allocating.size(); ++at) {
      AllocationPtr allocation = allocation_of(at, *verdict.picks, id);
      if (Claim* claim = verdict.allocating[at]->claim) {
        set(*claim, std::move(allocation), claim->users);
        ++shared_allocations_;
      } else {
        count(holder.own.emplace_back(std::move(allocation)), 1);
      }
    }
    for (const Needs::Use& use : needs.uses) {
      if (use.claim != nullptr) {
        set(*holder.claims.emplace_back(use.claim), use.claim->allocation, use.claim->users + 1);
      }
    }
  } else if (verdict.rule == Rule::Unknown &&
             (!needs.doubt.empty() ||
              std::ranges::any_of(needs.uses, [](const Needs::Use& use) { return use.wanted->takes_devices; }))) {
    holder.doubt = fmt::format("pod {} on the node may take devices: {}", pod.key().text(), verdict.why);
  }
  holders_on(id).push_back(std::make_shared<const Holder>(std::move(holder)));
}

void Devices::release(const Pod& pod, NodeId id) {
  Holders& holders = holders_on(id);
  edits_.push_back({id, holders});
  const auto found = std::ranges::find(holders, &pod, [](const auto& each) { return each->pod; });
  for (const AllocationPtr& allocation : (*found)->own) {
    count(allocation, -1);
  }
  for (Claim* claim : (*found)->claims) {
    set(*claim, claim->users + claim->other_consumers > 1 ? claim->allocation : nullptr, claim->users - 1);
  }
  holders.erase(found);
}

void Devices::undo() {
  Edit& edit = edits_.back();
  for (const auto& [allocation, sign] : edit.counted) {
    for (std::int32_t* counter : allocation->counters) {
      *counter -= sign;
    }
  }
  for (; !edit.claims.empty(); edit.claims.pop_back()) {
    *edit.claims.back().first = std::move(edit.claims.back().second);
  }
  holders_[edit.node] = std::move(edit.holders);
  edits_.pop_back();
}

void Devices::forget_node(NodeId id) {
  holders_.erase(id);
  pools_.forget_node(id);
}

}  // namespace bellows::fit
