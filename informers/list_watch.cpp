#include "informers/list_watch.hpp"

#include <fmt/core.h>

#include "runtime/random.hpp"

namespace bellows {
namespace {

using enum ApiError::Kind;

// Half of what client-go asks for: the first pages of all kinds come at once, and set the process's peak memory.
constexpr std::string_view page_items = "250";
constexpr Duration absent_recheck = 10s;
constexpr Duration backoff_forgotten_after = 2min;
// As long as the longest back-off, so that one wild header cannot leave a cache stale for good.
constexpr Duration longest_retry_after = 60s;

constexpr Duration shortest_watch_asked = 300s;
constexpr Duration longest_watch_asked = 600s;
constexpr Duration watch_deadline_margin = 5s;
constexpr Duration shortest_sound_watch = 1s;
// A renewal that takes longer than the first makes the cache stale; after the second it is given up.
constexpr Duration opening_grace = 5s;
constexpr Duration opening_limit = 35s;
// Bookmarks come about once a minute.
constexpr Duration silence_limit = 150s;
// Nothing marks the end of the events that a watch replays, so a pause this long stands for it...
constexpr Duration replay_pause = 1s;
// ...unless the resource is too busy ever to pause.
constexpr Duration replay_limit = 5s;

ApiError interruption(std::string message) { return {Interrupted, 0, std::move(message)}; }

}  // namespace

ListWatch::ListWatch(Surroundings surroundings, std::string ns)
    : around_(std::move(surroundings)), ns_(std::move(ns)), health_(around_.resource, ns_, around_.refusals) {
  list();
}

void ListWatch::relist() {
  relisting_ = true;
  if (Listing* listing = std::get_if<Listing>(&state_)) {
    listing->too_early = true;
  } else {
    list();
  }
}

void ListWatch::list() {
  state_ = Listing{};
  silent_streams_ = 0;
  if (around_.discovery == nullptr) {
    request_page({});
    return;
  }
  around_.discovery->invalidate(around_.resource.group);
  around_.discovery->resources(
      around_.resource.group, around_.resource.kind, [this](Result<std::vector<Mapping>> found) {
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
    around_.resource.version = mappings->front().resource.version;
    request_page({});
  }
}

void ListWatch::request_page(const std::string& continue_token) {
  around_.api.get(
      with_query(around_.resource.path(ns_),
                 {{"fieldSelector", around_.field_selector}, {"limit", page_items}, {"continue", continue_token}}),
      [this](ApiResult body) {
        on_page(std::move(body));
        around_.stepped();
      },
      Lane::Objects, 60s);
}

void ListWatch::on_page(ApiResult body) {
  if (std::get<Listing>(state_).too_early) {
    list();
    return;
  }
  // The text goes with this statement, before the next page is asked for.
  Result<ListPage, ApiError> page = body ? around_.reader.page(std::string(*std::move(body))) : failure(body.error());
  if (!page) {
    on_list_failure(page.error());
    return;
  }
  health_.heard(now());
  std::vector<ObjectPtr>& objects = std::get<Listing>(state_).objects;
  // In another API version an object reads differently, though its resource version is the same.
  const bool converted = stored_version_ != around_.resource.version;
  for (ObjectPtr& object : page->objects) {
    objects.push_back(converted ? std::move(object) : around_.store.deduplicate(std::move(object)));
  }
  if (!page->continue_token.empty()) {
    request_page(page->continue_token);
    return;
  }
  if (converted) {
    around_.store.replace(ns_, {});
    stored_version_ = around_.resource.version;
  }
  around_.store.replace(ns_, std::move(objects));
  relisting_ = false;
  health_.listed();
  watch(std::move(page->resource_version));
}

void ListWatch::on_list_failure(const ApiError& error) {
  if (error.kind == NotFound && around_.may_be_absent) {
    around_.store.replace(ns_, {});
    health_.heard(now());
    health_.absent();
    relisting_ = false;
    state_ = Waiting{after(absent_recheck, [this] { list(); })};
    return;
  }
  health_.failed(ReadVerb::List, error);
  relist_later();
}

void ListWatch::watch(std::string resource_version) {
  const auto asked = std::chrono::floor<std::chrono::seconds>(
      around_.context.random().between(shortest_watch_asked, longest_watch_asked));
  HttpRequest request{
      .target = with_query(around_.resource.path(ns_), {{"watch", "true"},
                                                        {"fieldSelector", around_.field_selector},
                                                        {"resourceVersion", resource_version},
                                                        {"allowWatchBookmarks", "true"},
                                                        {"timeoutSeconds", std::to_string(asked.count())}}),
      .timeout = asked + watch_deadline_margin};
  state_ = Watching{.resource_version = std::move(resource_version)};
  watching().stream = around_.transport->open(
      std::move(request), around_.context.bind<StreamEvent>([this, id = ++watches_made_](const StreamEvent& event) {
        if (id == watches_made_ && std::holds_alternative<Watching>(state_)) {
          std::visit([this](const auto& each) { on_stream(each); }, event);
          around_.stepped();
        }
      }));
  await_opening();
}

void ListWatch::on_stream(const StreamOpened& /*opened*/) {
  watching().opened_at = now();
  health_.heard(now());
  await_bytes();
  if (!health_.behind()) {
    health_.live();
  } else if (silent_streams_ == 0) {
    // Whatever muted the last stream may mute this one, so after silence only bytes count as a sign of life.
    await_replay(now() + replay_limit);
  }
}

void ListWatch::on_stream(const StreamData& data) {
  watching().data_at = now();
  health_.heard(now());
  watching().framer.append(data.bytes);
  if (const Result<void, ApiError> applied = apply_events(); !applied) {
    on_watch_failure(applied.error());
    return;
  }
  if (std::exchange(silent_streams_, 0) > 0) {
    await_replay(now() + replay_limit);
  }
  await_bytes();
  watching().stream->read_more();
}

void ListWatch::on_stream(const StreamRefused& refused) {
  told_to_wait_until_ = now() + std::min<Duration>(refused.response.retry_after.value_or(0s), longest_retry_after);
  on_watch_failure(ApiError::from(refused.response));
}

void ListWatch::on_stream(const StreamEnded& ended) {
  const Watching& last = watching();
  const bool sound = last.opened_at && now() - *last.opened_at >= shortest_sound_watch;
  if (ended.error) {
    health_.failed(ReadVerb::Watch, ApiError::from(*ended.error));
  } else if (!sound) {
    health_.failed(ReadVerb::Watch, interruption("the server closed it at once"));
  } else if (last.framer.inside_event()) {
    health_.failed(ReadVerb::Watch, interruption("it ended inside an event"));
  }

  if (sound) {
    silent_streams_ = 0;
    watch(last.resource_version);
  } else if (last.opened_at && !last.had_event) {
    relist_later();
  } else {
    resume_later();
  }
}

void ListWatch::on_watch_failure(const ApiError& error) {
  health_.failed(ReadVerb::Watch, error);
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
    Result<WatchEvent, ApiError> event = around_.reader.event(**line);
    if (!event) {
      return failure(event.error());
    }
    if (event->object && event->deleted) {
      around_.store.remove(event->object);
    } else if (event->object) {
      around_.store.put(event->object);
    }
    present.resource_version = std::move(event->resource_version);
    present.had_event = true;
  }
}

void ListWatch::await_opening() {
  watching().patience = after(opening_grace, [this] {
    health_.failed(ReadVerb::Watch, interruption("the server does not answer"));
    watching().patience = after(opening_limit - opening_grace, [this] { resume_later(); });
  });
}

void ListWatch::await_bytes() {
  watching().patience = after(silence_limit, [this] {
    health_.failed(ReadVerb::Watch, interruption(fmt::format("nothing came for {}", format_duration(silence_limit))));
    // A watch from a version that the server has not reached, as after a restore of etcd, just waits.
    if (++silent_streams_ == 2) {
      list();
    } else {
      watch(watching().resource_version);
    }
  });
}

void ListWatch::await_replay(Instant give_up_at) {
  const Instant quiet_at = watching().data_at.value_or(now()) + replay_pause;
  watching().catch_up = after(std::min(quiet_at, give_up_at) - now(), [this, give_up_at] {
    const std::optional<Instant> data_at = watching().data_at;
    if (data_at && now() < std::min(*data_at + replay_pause, give_up_at)) {
      await_replay(give_up_at);
    } else {
      health_.live();
    }
  });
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
  const Duration wait = std::max(around_.context.random().between(shortest, 2 * shortest), told_to_wait_until_ - now());
  backed_off_until_ = now() + wait;
  return wait;
}

Timer ListWatch::after(Duration delay, std::function<void()> step) {
  return around_.context.after(delay, [this, run = std::move(step)] {
    run();
    around_.stepped();
  });
}

}  // namespace bellows
