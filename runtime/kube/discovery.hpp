#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/resource.hpp"
#include "runtime/kube/api.hpp"

namespace bellows {

struct Mapping {
  Resource resource;
  bool scalable = false;  // It has a scale subresource.

  bool operator==(const Mapping&) const = default;
};

// Finds out where the API server keeps a kind. It belongs to one actor, and must live as long as that actor.
//
// Groups are loaded one at a time, when first asked for, so a broken one troubles only those who need it. An empty
// answer means that the server has no such thing; an error, that nobody can tell now or that the group's name is not
// valid. A handler runs at once if the answer is known.
class Discovery {
 public:
  using MappingsHandler = std::function<void(Result<std::vector<Mapping>>)>;
  using VersionsHandler = std::function<void(Result<std::vector<std::string>>)>;

  Discovery(Context& context, Api api) : context_(context), api_(std::move(api)) {}
  Discovery(const Discovery&) = delete;
  Discovery& operator=(const Discovery&) = delete;

  // The kind in each version of the group that has it, best first.
  void resources(const std::string& group, std::string kind, MappingsHandler handler);
  // The preferred one first. It never asks for a version's resources, a list that a metrics adapter may hang on.
  void versions(const std::string& group, VersionsHandler handler);
  // Call when an answer proves wrong, as by a 404. The next question reloads the group, at most once in 10 s.
  void invalidate(const std::string& group);

 private:
  struct Group;
  using GroupPtr = std::shared_ptr<Group>;

  [[nodiscard]] Result<GroupPtr> find(const std::string& name);
  [[nodiscard]] bool make_room();
  void load_versions(const GroupPtr& group, std::function<void()> then);
  void load_resources(const GroupPtr& group);

  Context& context_;
  Api api_;
  std::map<std::string, GroupPtr> groups_;
};

}  // namespace bellows
