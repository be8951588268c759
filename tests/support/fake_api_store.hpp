#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/resource.hpp"
#include "runtime/clock.hpp"
#include "tests/support/fake_api_request.hpp"

namespace bellows::test {

struct ServedResource {
  Resource resource;
  bool has_status = true;  // If so, only /status changes an object's status.
  bool has_scale = false;
};

// What an API path names: a collection, one object, or a subresource of it.
struct ApiRoute {
  ServedResource served;
  std::string ns;
  std::string name;
  std::string subresource;

  // What the keys of the objects in this route's collection begin with.
  [[nodiscard]] std::string prefix() const;
  [[nodiscard]] std::string key() const;
};

// The objects of the fake API server and their history. It starts out serving the kinds of the hpa and replicas
// controllers, Leases and Events.
//
// Tests reach objects here directly: at once, unlogged and past all faults. Paths are as Resource::path() gives them,
// objects are JSON text, and a mistake throws.
class FakeStore {
 public:
  using Objects = std::map<std::string, std::string>;

  struct Event {
    std::uint64_t version;
    std::string key;
    std::string type;
    std::string object;
  };

  explicit FakeStore(const Clock& clock);
  FakeStore(const FakeStore&) = delete;
  FakeStore& operator=(const FakeStore&) = delete;
  virtual ~FakeStore() = default;

  // Of a group's versions, the first to be served is the preferred one. They all show the same objects.
  void serve(const ServedResource& served);
  // As when a CRD is deleted: its objects go, its watches end, and its paths give 404.
  void withdraw(const Resource& resource);

  // Creates or replaces the object, status and all. Its type, name, namespace, version and generation are filled in,
  // and so are its UID and creation time unless the text has them.
  void put(const std::string& path, const std::string& text);
  // A merge patch, which may touch the status too.
  void patch(const std::string& path, const std::string& text);
  void remove(const std::string& path);
  [[nodiscard]] std::optional<std::string> get(const std::string& path) const;
  // One value as JSON text, by a JSON pointer such as "/spec/replicas". "null" if it or the object is absent.
  [[nodiscard]] std::string field(const std::string& path, std::string_view pointer) const;
  [[nodiscard]] std::vector<std::string> list(const std::string& collection_path) const;

  // Forgets the history: every continue token, and a watch from any version handed out so far, gets 410.
  void compact();
  // Goes back to an earlier version, as restoring etcd from a backup does. It must not have been compacted away.
  void restore(std::uint64_t version);
  [[nodiscard]] std::uint64_t version() const { return version_; }

  // For the rest of the fake.
  [[nodiscard]] const std::vector<ServedResource>& served() const { return served_; }
  [[nodiscard]] std::optional<ApiRoute> route(std::string_view path) const;
  [[nodiscard]] bool compacted(std::uint64_t version) const { return version < compacted_at_; }
  [[nodiscard]] Objects objects_at(std::uint64_t version, const std::string& prefix = {}) const;
  [[nodiscard]] const std::vector<Event>& history() const { return history_; }

 protected:
  virtual void stored(const Event& event) = 0;
  virtual void withdrawn() = 0;

 private:
  [[nodiscard]] ApiRoute required_route(const std::string& path) const;
  void erase(const std::string& key);

  const Clock& clock_;
  std::vector<ServedResource> served_;
  Objects objects_;
  Objects objects_at_compaction_;
  std::vector<Event> history_;
  std::uint64_t version_ = 1;
  std::uint64_t compacted_at_ = 0;
  std::uint64_t uids_made_ = 0;
};

// RFC 7386, on JSON text.
[[nodiscard]] std::string merge_patch(const std::string& target, const std::string& patch);

// Get, list, create, replace, merge patch and delete, with /status and /scale. A query selects by name and labels;
// the selector of a Scale is made from matchLabels alone.
[[nodiscard]] HttpResponse answer_rest(FakeStore& store, const ApiRoute& route, const ApiRequest& request);
[[nodiscard]] HttpResponse no_such_resource();
// The plain form. Empty if the path names no group or group-version that is served.
[[nodiscard]] std::optional<HttpResponse> answer_discovery(const FakeStore& store, const std::string& path);

}  // namespace bellows::test
