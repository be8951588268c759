#include "informers/list_watch.hpp"

#include <fmt/core.h>

#include "runtime/random.hpp"

namespace bellows {
namespace {

using enum ApiError::Kind;

// Half of what client-go asks for: the first pages of all kinds come at once, and set the process's peak memory.
constexpr std::string_view page_items = "250";
constexpr Duration backoff_forgotten_after = 2min;
// As long as the longest back-off, so that one wild header cannot leave a cache stale for good.
constexpr Duration longest_retry_after = 60s;

// A kind that does not change may get no bookmark at all, so silence proves nothing. What shows that a silent watch is
// sound is that the server ends it on time. These two therefore bound how long a dead one goes unnoticed.
constexpr Duration shortest_watch_asked = 90s;
constexpr Duration longest_watch_asked = 120s;
constexpr Duration watch_deadline_margin = 5s;
constexpr Duration shortest_sound_watch = 1s;
// A load balancer cuts connections that are idle. The next watch is asked to end before it would be cut too.
constexpr Duration shortest_idle_cut = 3s;
constexpr Duration shortest_probe = 2s;
constexpr Duration longest_probe = 10s;
// Watches that are all cut in silence may all be mute.
constexpr Duration silence_limit = 130s;
constexpr Duration version_check_interval = 5min;
constexpr Duration version_check_timeout = 10s;
// A watch that takes longer to open than its grace makes the cache stale, and at the limit it is given up.
constexpr Duration opening_grace = 5s;
constexpr Duration reopening_grace = 1s;
constexpr Duration opening_limit = 35s;
// Nothing marks the end of the events that a watch replays, so a pause this long stands for it...
constexpr Duration replay_pause = 1s;
// ...unless the resource is too busy ever to pause.
constexpr Duration replay_limit = 5s;

ApiError interruption(std::string message) { return {Interrupted, 0, std::move(message)}; }

bool is_built_in(const Resource& resource) { return resource.group.ends_with(".k8s.io"); }

// Versions of one resource are ordered as numbers. One that is no number cannot be compared.
bool precedes(std::string_view version, std::string_view other) {
  const auto number = [](std::string_view text) { return text.find_first_not_of("0123456789") == text.npos; };
  return number(version) && number(other) && std::pair(version.size(), version) < std::pair(other.size(), other);
}

}  // namespace

ListWatch::ListWatch(WatchContext watch_context, std::string ns)
    : shared_(std::move(watch_context)), ns_(std::move(ns)), health_(shared_.resource, ns_, shared_.refusals) {
  list();
}

void ListWatch::relist() {
  relisting_ = true;
  if (Listing* listing = std::get_if<Listing>(&state_)) {
    listing->too_early = true;
    return;
  }
  list();
  // The watch has been closed, so the cache hears of no change until the list has come.
  relist_timeout_ = after(opening_grace, [this, began = now()] {
    if (relisting_ && health_.state() == CacheState::Live) {
      health_.failed(ReadVerb::Watch, {Expired, 0, "it was closed for a fresh list, which has not come yet"}, began);
    }
  });
}

void ListWatch::list() {
  state_ = Listing{};
  ++lists_made_;
  if (shared_.discovery == nullptr) {
    request_page({});
    return;
  }
  shared_.discovery->invalidate(shared_.resource.group);
  shared_.discovery->resources(
      shared_.resource.group, shared_.resource.kind, [this](Result<std::vector<Mapping>> found) {
        // The answer may come at once, in the middle of a step.
        std::get<Listing>(state_).located = after(0s, [this, mappings = std::move(found)] { on_located(mappings); });
      });
}

void ListWatch::on_located(const Result<std::vector<Mapping>>& mappings) {
  if (!mappings) {
    on_list_failure({Server, 0, mappings.error()});
  } else if (mappings->empty()) {
    on_list_failure({NotFound, 404, "the server has no such resource"});
  } else {
    shared_.resource.version = mappings->front().resource.version;
    request_page({});
  }
}

void ListWatch::request_page(const std::string& continue_token) {
  shared_.api.get(
      with_query(shared_.resource.path(ns_),
                 {{"fieldSelector", shared_.field_selector}, {"limit", page_items}, {"continue", continue_token}}),
      [this](ApiResult body) {
        on_page(std::move(body));
        shared_.stepped();
      },
      Lane::Objects, 60s);
}

void ListWatch::on_page(ApiResult body) {
  if (std::get<Listing>(state_).too_early) {
    list();
    return;
  }
  // The text goes with this statement, before the next page is asked for.
  Result<ListPage, ApiError> page = body ? shared_.reader.page(std::string(*std::move(body))) : failure(body.error());
  if (!page) {
    on_list_failure(page.error());
    return;
  }
  health_.heard(now());
  std::vector<ObjectPtr>& objects = std::get<Listing>(state_).objects;
  // In another API version an object reads differently, though its resource version is the same.
  const bool converted = stored_version_ != shared_.resource.version;
  for (ObjectPtr& object : page->objects) {
    objects.push_back(converted ? std::move(object) : shared_.store.deduplicate(std::move(object)));
  }
  if (!page->continue_token.empty()) {
    request_page(page->continue_token);
    return;
  }
  if (converted) {
    shared_.store.replace(ns_, {});
    stored_version_ = shared_.resource.version;
  }
  shared_.store.replace(ns_, std::move(objects));
  relisting_ = false;
  health_.listed();
  confirmed_at_ = version_checked_at_ = now();
  watch(std::move(page->resource_version));
}

void ListWatch::on_list_failure(const ApiError& error) {
  if (error.kind != NotFound || !shared_.may_be_absent) {
    health_.failed(ReadVerb::List, error, now());
    relist_later();
  } else if (shared_.store.holds_any(ns_) && !is_built_in(shared_.resource)) {
    ask_for_definition();
  } else {
    become_absent();
  }
}

// A CustomResourceDefinition that serves no version keeps its objects, and the list gets the same 404.
void ListWatch::ask_for_definition() {
  const std::string name = shared_.resource.qualified_name();
  health_.failed(ReadVerb::List,
                 {NotFound, 404, "the API server has stopped serving them, and those last seen may still exist"},
                 now());
  shared_.api.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + name, [this](const ApiResult& answer) {
    if (std::get<Listing>(state_).too_early) {
      list();
    } else if (!answer && answer.error().kind == NotFound) {
      become_absent();
    } else {
      state_ = Waiting{after(shared_.absent_recheck, [this] { list(); })};
    }
    shared_.stepped();
  });
}

void ListWatch::become_absent() {
  shared_.store.replace(ns_, {});
  health_.heard(now());
  if (is_built_in(shared_.resource)) {
    health_.absent(fmt::format("it does not serve {}", shared_.resource.api_version()));
  } else {
    health_.absent();
  }
  relisting_ = false;
  state_ = Waiting{after(shared_.absent_recheck, [this] { list(); })};
}

void ListWatch::watch(std::string resource_version, std::optional<Duration> length) {
  if (maybe_mute_) {
    length = shortest_probe;
  }
  const auto asked = std::chrono::floor<std::chrono::seconds>(
      length ? *length : shared_.context.random().between(shortest_watch_asked, longest_watch_asked));
  HttpRequest request{
      .target = with_query(shared_.resource.path(ns_), {{"watch", "true"},
                                                        {"fieldSelector", shared_.field_selector},
                                                        {"resourceVersion", resource_version},
                                                        {"allowWatchBookmarks", "true"},
                                                        {"timeoutSeconds", std::to_string(asked.count())}}),
      .timeout = asked + opening_grace + watch_deadline_margin};
  state_ = Watching{.resource_version = std::move(resource_version), .deadline = now() + request.timeout};
  watching().stream = shared_.transport->open(
      std::move(request), shared_.context.bind<StreamEvent>([this, id = ++watches_made_](const StreamEvent& event) {
        if (id == watches_made_ && std::holds_alternative<Watching>(state_)) {
          std::visit([this](const auto& each) { on_stream(each); }, event);
          shared_.stepped();
        }
      }));
  await_opening(opening_grace);
}

void ListWatch::on_stream(const StreamOpened& /*opened*/) {
  watching().opened_at = now();
  watching().open_timeout = {};
  health_.heard(now());
  if (!health_.behind()) {
    health_.live(now());
    return;
  }
  // The server may have been restored while it was away.
  if (now() - version_checked_at_ > opening_grace) {
    check_version();
  }
  // Whatever muted the last stream may mute this one, so only its bytes or its end count as a sign of life.
  if (!maybe_mute_) {
    confirmed_at_ = now();
    await_replay(now() + replay_limit);
  }
}

void ListWatch::on_stream(const StreamData& data) {
  watching().data_at = confirmed_at_ = now();
  health_.heard(now());
  watching().framer.append(data.bytes);
  if (const Result<void, ApiError> applied = apply_events(); !applied) {
    on_watch_failure(applied.error());
    return;
  }
  if (std::exchange(maybe_mute_, false)) {
    await_replay(now() + replay_limit);
  }
  watching().stream->read_more();
}

void ListWatch::on_stream(const StreamRefused& refused) {
  told_to_wait_until_ = now() + std::min<Duration>(refused.response.retry_after.value_or(0s), longest_retry_after);
  on_watch_failure(ApiError::from(refused.response));
}

void ListWatch::on_stream(const StreamEnded& ended) {
  const Watching& last = watching();
  if (last.opened_at && now() - *last.opened_at >= shortest_sound_watch) {
    ended.error ? on_cut(*ended.error) : on_clean_end();
    return;
  }
  health_.failed(ReadVerb::Watch,
                 ended.error ? ApiError::from(*ended.error) : interruption("the server closed it at once"), now());
  if (last.opened_at && !last.had_event) {
    relist_later();
  } else {
    resume_later();
  }
}

void ListWatch::on_clean_end() {
  const Watching& last = watching();
  confirmed_at_ = now();
  maybe_mute_ = false;
  health_.heard(now());
  if (last.framer.inside_event()) {
    health_.failed(ReadVerb::Watch, interruption("it ended inside an event"), now());
  } else if (!last.had_event && now() - version_checked_at_ >= version_check_interval) {
    check_version();
  }
  watch(last.resource_version);
}

void ListWatch::on_cut(const TransportError& error) {
  const Watching& last = watching();
  const Duration idle = now() - last.data_at.value_or(*last.opened_at);
  if (now() >= last.deadline - shortest_sound_watch || now() - confirmed_at_ > silence_limit) {
    maybe_mute_ = true;
    const auto silence = std::chrono::floor<std::chrono::seconds>(now() - confirmed_at_);
    health_.failed(
        ReadVerb::Watch,
        interruption(fmt::format("it did not end on time, and nothing came for {}", format_duration(silence))),
        confirmed_at_);
    watch(last.resource_version);
  } else if (error.peer_vanished) {
    health_.failed(ReadVerb::Watch, ApiError::from(error), now() - vanished_peer_timeout);
    watch(last.resource_version);
  } else if (idle >= shortest_idle_cut && !last.framer.inside_event()) {
    watch(last.resource_version, std::clamp(idle / 2, shortest_probe, longest_probe));
    // As after a clean end, nothing is lost if it opens promptly. But a cut gives no promise that it will.
    await_opening(reopening_grace);
  } else {
    health_.failed(ReadVerb::Watch, ApiError::from(error), now());
    watch(last.resource_version);
  }
}

// A watch from a version that the server has not reached, as after a restore of etcd, waits and ends as a sound one
// does. Asking the server to compare versions is no use: its cache of a quiet kind lags behind etcd.
void ListWatch::check_version() {
  if (std::exchange(checking_version_, true)) {
    return;
  }
  version_checked_at_ = now();
  shared_.api.get(
      with_query(shared_.resource.path(ns_), {{"fieldSelector", shared_.field_selector}, {"limit", "1"}}),
      [this, list = lists_made_, ours = watching().resource_version](ApiResult body) {
        checking_version_ = false;
        const Result<ListPage, ApiError> page = body ? shared_.reader.page(*std::move(body)) : failure(body.error());
        if (page && list == lists_made_ && precedes(page->resource_version, ours)) {
          // There is no telling how long ago it went back.
          health_.failed(ReadVerb::Watch, {Expired, 410, "the server has gone back to an earlier resourceVersion"},
                         Instant{});
          relist_later();
          shared_.stepped();
        }
      },
      Lane::Objects, version_check_timeout);
}

void ListWatch::on_watch_failure(const ApiError& error) {
  health_.failed(ReadVerb::Watch, error, now());
  // Being told to slow down is the only refusal that casts no doubt on the version reached.
  if (error.kind == TooManyRequests) {
    resume_later();
  } else {
    relist_later();
  }
}

Result<void, ApiError> ListWatch::apply_events() {
  Watching& present = watching();
  while (true) {
    const Result<std::optional<std::string_view>> line = present.framer.next();
    if (!line) {
      return failure(ApiError{Invalid, 200, line.error()});
    }
    if (!*line) {
      return {};
    }
    Result<WatchEvent, ApiError> event = shared_.reader.event(**line);
    if (!event) {
      return failure(event.error());
    }
    if (event->object && event->deleted) {
      shared_.store.remove(event->object);
    } else if (event->object) {
      shared_.store.put(event->object);
    }
    present.resource_version = std::move(event->resource_version);
    present.had_event = true;
  }
}

void ListWatch::await_opening(Duration grace) {
  watching().open_timeout = after(grace, [this, grace] {
    health_.failed(ReadVerb::Watch, interruption("the server does not answer"), now() - grace);
    watching().open_timeout = after(opening_limit - grace, [this] { resume_later(); });
  });
}

void ListWatch::await_replay(Instant give_up_at) {
  const Instant quiet_at = watching().data_at.value_or(now()) + replay_pause;
  watching().catch_up = after(std::min(quiet_at, give_up_at) - now(), [this, give_up_at] {
    const std::optional<Instant> data_at = watching().data_at;
    if (data_at && now() < std::min(*data_at + replay_pause, give_up_at)) {
      await_replay(give_up_at);
    } else {
      become_live();
    }
  });
}

void ListWatch::become_live() {
  if (checking_version_) {
    watching().catch_up = after(replay_pause, [this] { become_live(); });
  } else {
    health_.live(now());
  }
}

void ListWatch::relist_later() {
  state_ = Waiting{after(next_wait(), [this] { list(); })};
}

void ListWatch::resume_later() {
  state_ = Waiting{after(next_wait(), [this, version = watching().resource_version] { watch(version); })};
}

// A connection that succeeds proves little, so only time without trouble resets the back-off.
Duration ListWatch::next_wait() {
  if (now() - backed_off_until_ >= backoff_forgotten_after) {
    backoff_.reset();
  }
  const Duration shortest = backoff_.next();
  const Duration wait = std::max(shared_.context.random().between(shortest, 2 * shortest), told_to_wait_until_ - now());
  backed_off_until_ = now() + wait;
  return wait;
}

Timer ListWatch::after(Duration delay, std::function<void()> step) {
  return shared_.context.after(delay, [this, run = std::move(step)] {
    run();
    shared_.stepped();
  });
}

}  // namespace bellows
