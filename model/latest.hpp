#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

namespace bellows {

// The newest known version of an object that we write to, when the watch lags behind the answers to our writes.
//
// Resource versions cannot be ordered. But each write is made on a named version and fails on any other, so nothing
// lies between that version and the answer: the only old versions that the watch can still bring are those we wrote on.
template <class T>
class Latest {
 public:
  using Ptr = std::shared_ptr<const T>;

  explicit Latest(Ptr watched) : object_(std::move(watched)) {}

  void watched(Ptr object) {
    if (std::ranges::find(written_on_, object->resource_version) == written_on_.end()) {
      written_on_.clear();
      object_ = std::move(object);
    }
  }

  // `answer` is what the server made of a write on the version `base`.
  void wrote(const std::string& base, Ptr answer) {
    // Otherwise the watch has overtaken the answer, or the write changed nothing.
    if (object_->resource_version == base && answer->resource_version != base) {
      written_on_.push_back(base);
      object_ = std::move(answer);
    }
  }

  [[nodiscard]] const Ptr& get() const { return object_; }
  const T& operator*() const { return *object_; }
  const T* operator->() const { return object_.get(); }

 private:
  Ptr object_;
  std::vector<std::string> written_on_;
};

}  // namespace bellows
