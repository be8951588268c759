#include "informers/informer_actor.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "runtime/log.hpp"

namespace bellows {
namespace {

// The empty name stands for all namespaces.
std::set<std::string> scopes_of(const InformerConfig& config) {
  std::set<std::string> scopes(config.namespaces.begin(), config.namespaces.end());
  if (scopes.empty() || scopes.contains("") || !resource_of(config.kind).namespaced) {
    return {""};
  }
  return scopes;
}

Resource resource_for(const InformerConfig& config) {
  Resource resource = resource_of(config.kind);
  if (config.served_as) {
    resource.group = config.served_as->group;
    resource.version = config.served_as->version.value_or("");
  }
  return resource;
}

// A 404 for a built-in resource that every server has comes from a broken proxy, and must not empty the cache.
bool may_be_absent(const InformerConfig& config) {
  const std::string& group = resource_of(config.kind).group;
  return is_dra(config.kind) || (group.find('.') != std::string::npos && !group.ends_with(".k8s.io"));
}

// A release whose roles are older than its binary has no right to the kinds of DRA, and is not broken.
Refusals refusals_of(const InformerConfig& config) {
  return is_dra(config.kind) && config.refusals == Refusals::Logged ? Refusals::Warned : config.refusals;
}

bool worse(const ListWatch& left, const ListWatch& right) {
  using enum CacheState;
  static constexpr std::array worst_first{Forbidden, Syncing, Stale, Live, Absent};
  return std::ranges::find(worst_first, left.health().state()) < std::ranges::find(worst_first, right.health().state());
}

bool has_new_defect(const Change& change) {
  const auto& [before, after] = change;
  return after && !after->usable() && !(before && before->uid == after->uid && *before->defect == *after->defect);
}

}  // namespace

InformerActor::InformerActor(Context& context, const Address& /*self*/, const InformerConfig& config)
    : kind_(config.kind),
      resource_(resource_for(config)),
      status_(config.status),
      reader_(config.kind),
      store_([this](const Change& change) { observe(change); }) {
  if (resource_.version.empty()) {
    discovery_.emplace(context, Api(context, config.client));
  }
  const ListWatch::WatchContext watch_context{.resource = resource_,
                                              .may_be_absent = may_be_absent(config),
                                              // Some providers never have an optional kind, and nothing waits for one.
                                              .absent_recheck = is_optional(config.kind) ? 120s : 10s,
                                              .refusals = refusals_of(config),
                                              .field_selector = config.name ? "metadata.name=" + *config.name : "",
                                              .discovery = discovery_ ? &*discovery_ : nullptr,
                                              .context = context,
                                              .api = Api(context, config.client),
                                              .transport = config.transport,
                                              .reader = reader_,
                                              .store = store_,
                                              .stepped = [this] { publish(); }};
  for (const std::string& ns : scopes_of(config)) {
    sources_.emplace_back(watch_context, ns);
  }
  publish();
}

// While the actor waits to be restarted there is no cache, and the admin endpoint must not show a live one.
InformerActor::~InformerActor() { status_->publish({.kind = kind_}); }

void InformerActor::on(Subscribe subscribe) {
  subscriptions_.insert_or_assign(std::move(subscribe.subscriber), Subscription(std::move(subscribe.to), store_));
  publish();
}

void InformerActor::on(Acknowledge acknowledge) {
  if (const auto found = subscriptions_.find(acknowledge.subscriber); found != subscriptions_.end()) {
    found->second.acknowledge();
    publish();
  }
}

void InformerActor::on(Relist relist) {
  relist_tickets_[relist.subscriber] = relist.ticket;
  for (ListWatch& source : sources_) {
    source.relist();
  }
}

Backlog InformerActor::backlog() const {
  std::size_t waiting = 0;
  for (const auto& [subscriber, subscription] : subscriptions_) {
    waiting += subscription.waiting();
  }
  return waiting > 0 ? Backlog{{"coalescedChanges", waiting}} : Backlog{};
}

void InformerActor::observe(const Change& change) {
  if (has_new_defect(change)) {
    log::warn("{} {} cannot be used: {}", resource_.kind, change.after->key().text(), *change.after->defect);
  }
  for (auto& [name, subscription] : subscriptions_) {
    subscription.note(change);
  }
}

CacheReport InformerActor::report() const {
  const CacheHealth& worst = std::ranges::min_element(sources_, worse)->health();
  CacheReport report{.kind = kind_,
                     .state = worst.state(),
                     .synced = true,
                     .objects = store_.objects().size(),
                     .unusable = store_.unusable(),
                     .last_contact = worst.last_contact(),
                     .problem = worst.problem()};
  for (const ListWatch& source : sources_) {
    report.synced = report.synced && source.health().synced();
    report.last_contact = std::min(report.last_contact, source.health().last_contact());
  }
  return report;
}

void InformerActor::publish() {
  const CacheReport present = report();
  // Logged here, once, and not by each namespace's ListWatch.
  if (std::exchange(published_state_, present.state) != present.state && present.state == CacheState::Absent) {
    log::info("the API server has no {}, and Bellows does without until it has: {}", resource_.qualified_name(),
              present.problem);
  }
  status_->publish(present);
  const bool relisted = std::ranges::none_of(sources_, &ListWatch::relisting);
  Instant watched_since{};
  for (const ListWatch& source : sources_) {
    watched_since = std::max(watched_since, source.health().watched_since());
  }
  for (auto& [name, subscription] : subscriptions_) {
    if (relisted && relist_tickets_.contains(name)) {
      subscription.note_relisted(relist_tickets_.extract(name).mapped());
    }
    subscription.flush(kind_, present.state, present.synced, watched_since);
  }
}

}  // namespace bellows
