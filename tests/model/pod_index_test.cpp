#include "model/pod_index.hpp"

#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

namespace bellows {
namespace {

TEST(PodIndex, SelectsWhatAScanWouldThroughAnyChanges) {
  std::mt19937 random(1);
  const auto pick = [&random](unsigned count) { return std::to_string(random() % count); };
  PodIndex index;
  std::map<ObjectKey, ObjectPtr> pods;
  std::size_t selected = 0;
  for (int round = 0; round < 1000; ++round) {
    const ObjectKey key{pick(2), pick(15)};
    Labels labels{{"app", pick(3)}};
    if (pick(2) == "0") {
      labels["tier"] = pick(2);
    }
    const Pod pod{{.ns = key.ns, .name = key.name, .labels = labels}};
    const ObjectPtr after = pods[key] && pick(2) == "0" ? nullptr : std::make_shared<Pod>(pod);
    index.apply({std::exchange(pods[key], after), after});

    for (const char* text :
         {"", "app=1", "app=1,tier=0", "app in (0,2,2,9)", "app=0,!tier", "tier", "app!=1", "app=9"}) {
      const Selector selector = Selector::parse(text).value();
      std::multiset<const Object*> expected;
      for (const auto& [name, each] : pods) {
        if (each && name.ns == key.ns && selector.matches(*each->labels)) {
          expected.insert(each.get());
        }
      }
      const std::vector<const Pod*> found = index.select(key.ns, selector);
      ASSERT_EQ(std::multiset<const Object*>(found.begin(), found.end()), expected) << text;
      selected += found.size();
    }
    ASSERT_EQ(index.count(key.ns), index.select(key.ns, {}).size());
  }
  EXPECT_GT(selected, 10'000);
}

TEST(LabelIndex, VisitsEachMatchOnceEvenIfAllLabelsHaveOneHash) {
  struct Constant {
    std::size_t operator()(std::string_view /*text*/) const { return 0; }
  };
  const std::vector<Labels> labels{Labels{{"app", "a"}, {"tier", "b"}}, Labels{{"app", "b"}}, Labels{{"tier", "a"}}};
  LabelIndex<std::size_t, Constant> index;
  for (std::size_t item = 0; item < labels.size(); ++item) {
    index.add(labels[item], item);
  }
  const auto select = [&index] {
    std::vector<std::size_t> found;
    index.select(Selector::parse("app in (a,b)").value(),
                 [&found](const std::vector<std::size_t>& group) { found.push_back(group.at(0)); });
    return found;
  };
  EXPECT_EQ(select(), (std::vector<std::size_t>{0, 1}));
  EXPECT_TRUE(index.remove(labels[0], 0));
  EXPECT_EQ(select(), std::vector<std::size_t>{1});
}

TEST(PodIndex, LetsGoOfADeletedPod) {
  PodIndex index;
  const auto pod = std::make_shared<Pod>(Pod{{.ns = "shop", .name = "web", .labels = Labels{{"app", "web"}}}});
  index.apply({nullptr, pod});
  index.apply({pod, nullptr});
  EXPECT_EQ(pod.use_count(), 1);
  EXPECT_EQ(index.count("shop"), 0);
}

}  // namespace
}  // namespace bellows
