#include "cli/manifests/reader.hpp"

#include <memory>

#include <fmt/core.h>

#include "api/text.hpp"
#include "cli/manifests/defaults.hpp"
#include "cli/manifests/documents.hpp"
#include "cli/manifests/identity.hpp"
#include "cli/manifests/inputs.hpp"

namespace bellows::cli {
namespace {

constexpr std::uint64_t max_file_mebibytes = 8192;
constexpr std::size_t max_objects = 2'000'000;

// What a list says of those of its items that do not say it themselves.
struct ItemType {
  std::string api_version;
  std::string kind;

  static ItemType of(Json list) {
    constexpr std::string_view suffix = "List";
    const std::string_view kind = list["kind"].text();
    if (kind == suffix || !kind.ends_with(suffix)) {
      return {};
    }
    return {list["apiVersion"].string(), std::string(kind.substr(0, kind.size() - suffix.size()))};
  }
};

std::string_view type_field(Json object, std::string_view key, std::string_view from_list) {
  const std::string_view own = object[key].text();
  if (own.empty() && from_list.empty()) {
    throw DecodeError(std::string(key), "is required");
  }
  return own.empty() ? from_list : own;
}

class Reader {
 public:
  explicit Reader(const std::function<void(const Manifest&)>& take) : take_(take) {}

  void read(const std::string& name, const ReadBytes& bytes) {
    file_ = std::make_shared<const std::string>(printable(name));
    read_documents(bytes, 1, [this](DocumentPart part, Json json, std::size_t line) {
      try {
        take_part(part, json, line);
      } catch (const DecodeError& error) {
        throw TextError(line, error.what());
      }
    });
  }

 private:
  struct Waiting {
    std::string json;
    std::size_t line;
  };

  void take_part(DocumentPart part, Json json, std::size_t line) {
    if (part == DocumentPart::Head) {
      list_ = ItemType::of(json);
    } else if (part == DocumentPart::Document) {
      unpack(json, {}, line);
      for (const Waiting& item : std::exchange(waiting_, {})) {
        unpack(waiting_parser_.parse(item.json).value(), ItemType::of(json), item.line);
      }
    } else if (json.is_object() && (list_.kind.empty() || list_.api_version.empty()) &&
               !(json["kind"] && json["apiVersion"])) {
      // With sorted keys, a list names its kind after its items.
      check_count(objects_ + waiting_.size(), line);
      waiting_.push_back({json.dump(), line});
    } else {
      unpack(json, list_, line);
    }
  }

  static void check_count(std::size_t before, std::size_t line) {
    if (before >= max_objects) {
      throw TextError(line, fmt::format("there are more than {} objects", max_objects));
    }
  }

  void unpack(Json json, const ItemType& type, std::size_t line) {
    if (!json.is_object()) {
      throw TextError(line, "expected a Kubernetes object, with apiVersion and kind");
    }
    Manifest manifest{.json = json, .where = [file = file_, line] { return fmt::format("{}:{}", *file, line); }};
    try {
      manifest.kind = type_field(json, "kind", type.kind);
      if (manifest.kind == "List" || (manifest.kind.ends_with("List") && json["items"])) {
        for (const Json item : json["items"].items()) {
          unpack(item, ItemType::of(json), line);
        }
        return;
      }
      manifest.api_version = type_field(json, "apiVersion", type.api_version);
      check_count(objects_++, line);
      defaults_.apply(manifest);
      take_(manifest);
    } catch (const DecodeError& error) {
      throw TextError(line, about(manifest.kind, manifest.json, error.what()));
    }
  }

  const std::function<void(const Manifest&)>& take_;
  std::shared_ptr<const std::string> file_;
  Defaults defaults_;
  ItemType list_;
  std::vector<Waiting> waiting_;
  JsonParser waiting_parser_;
  std::size_t objects_ = 0;
};

}  // namespace

Result<void> read_manifests(const std::vector<std::string>& paths, const std::function<void(const Manifest&)>& take) {
  Reader reader(take);
  return for_each_input(paths, max_file_mebibytes,
                        [&reader](const std::string& name, const ReadBytes& bytes) { reader.read(name, bytes); });
}

}  // namespace bellows::cli
