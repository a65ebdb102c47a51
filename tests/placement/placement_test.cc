#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "placement/ledger.h"
#include "refusal.h"

namespace tune::internal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

PlacementGroup Group(const std::string& text) {
  return ReadPlacementGroup(Field(Json::parse(text), "resources"));
}

Ledger LedgerOf(const Strings& nodes) {
  Ledger ledger;
  for (const std::string& node : nodes) {
    const size_t index = ledger.nodes().size();
    ledger.AddNode(static_cast<NodeId>(index), "n" + std::to_string(index),
                   ReadResources(Field(Json::parse(node))));
  }
  return ledger;
}

// The node of each bundle; empty if the group does not fit.
std::vector<int> Place(Ledger& ledger, const std::string& bundles,
                       const std::string& strategy = "pack") {
  std::vector<int> nodes;
  const auto group = Group(R"({"bundles": )" + bundles + R"(, "strategy": ")" +
                           strategy + "\"}");
  for (const Grant& grant : ledger.Reserve(group).value_or(Reservation()))
    nodes.push_back(static_cast<int>(grant.node));
  return nodes;
}

int HowManyFit(Ledger ledger, const std::string& group) {
  int count = 0;
  while (ledger.Reserve(Group(group))) ++count;
  return count;
}

TEST(PlacementGroup, IsTheSameHoweverItIsWritten) {
  const std::set<PlacementGroup> groups = {
      Group(R"({"cpu": 2, "gpu": 1})"),
      Group(R"({"GPU": 1.0, "CPU": 2.0, "disk": 0})"),
      Group(R"({"strategy": "PACK", "bundles": [{"gpu": 1, "cpu": "2"}]})")};
  EXPECT_EQ(groups.size(), 1);
}

TEST(PlacementGroup, DiffersByOrderStrategyAndAnEmptyHead) {
  const std::set<PlacementGroup> groups = {
      Group(R"({"bundles": [{"cpu": 1}, {"cpu": 2}]})"),
      Group(R"({"bundles": [{"cpu": 2}, {"cpu": 1}]})"),
      Group(R"({"bundles": [{}, {"cpu": 1}, {"cpu": 2}]})"),
      Group(R"({"bundles": [{"cpu": 1}, {"cpu": 2}], "strategy": "spread"})")};
  EXPECT_EQ(groups.size(), 4);
}

TEST(PlacementGroup, SurvivesJson) {
  PlacementGroup group = Group(
      R"({"bundles": [{}, {"memory": "4Gi", "gpu": 0.3}], "strategy": "strict_spread", "max_cpu_fraction_per_node": 0.8})");
  for (int64_t amount = 1; amount < 3 * kWhole; amount += 37) {
    group.bundles[1]["cpu"] = amount;
    ASSERT_EQ(Group(Dump(GroupToJson(group))), group) << amount;
  }
}

TEST(PlacementGroup, RefusesWhatCannotBeMeant) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {R"({"cpu": 0})", "more than nothing"},
           {R"({"bundles": []})", "more than nothing"},
           {R"({"cpu": -1})", "resources/cpu"},
           {R"({"gpu": 1.5})", "whole GPUs"},
           {R"({"cpus": 1})", R"(the name is "cpu")"},
           {R"({"cpu": 1, "CPU": 2})", "given twice"},
           {R"({"bundles": [{"cpu": 1}], "max_cpu_fraction_per_node": 0})",
            "above 0"}}) {
    EXPECT_THAT(RefusalOf([&text = text] { Group(text); }), HasSubstr(message));
  }
}

TEST(ResourceRequest, TakesAmountsFromTheConfig) {
  const Json written = {{"cpu", "{threads}"}, {"gpu", "{model/gpus}"}};
  const ResourceRequest request{Field(written)};
  EXPECT_EQ(request.For({{"threads", 3}, {"model", {{"gpus", 0.5}}}}),
            Group(R"({"cpu": 3, "gpu": 0.5})"));
  EXPECT_EQ(request.For({{"threads", 3}}), Group(R"({"cpu": 3})"));
  EXPECT_THROW(request.For({{"threads", "many"}}), InputError);
}

TEST(Ledger, FollowsEachStrategy) {
  const auto place = [](const std::string& bundles,
                        const std::string& strategy) {
    Ledger ledger = LedgerOf({R"({"cpu": 2})", R"({"cpu": 3})"});
    return Place(ledger, bundles, strategy);
  };
  const std::string two = R"([{"cpu": 1}, {"cpu": 1}])";
  const std::string three = R"([{"cpu": 1}, {"cpu": 1}, {"cpu": 1}])";
  EXPECT_THAT(place(two, "pack"), ElementsAre(0, 0));
  EXPECT_THAT(place(three, "pack"), ElementsAre(1, 1, 1));
  EXPECT_THAT(place(R"([{"cpu": 2}, {"cpu": 2}])", "pack"), ElementsAre(0, 1));
  EXPECT_THAT(place(three, "strict_pack"), ElementsAre(1, 1, 1));
  EXPECT_THAT(place(R"([{"cpu": 2}, {"cpu": 2}])", "strict_pack"),
              ElementsAre());
  EXPECT_THAT(place(three, "spread"), ElementsAre(0, 1, 0));
  EXPECT_THAT(place(R"([{"cpu": 1}, {"cpu": 3}])", "strict_spread"),
              ElementsAre(0, 1));
  EXPECT_THAT(place(three, "strict_spread"), ElementsAre());
}

TEST(Ledger, ReservesAllOrNothingAndTakesAllBack) {
  Ledger ledger = LedgerOf({R"({"cpu": 8, "gpu": 3, "custom": 20})"});
  const Ledger::Node& node = ledger.nodes().begin()->second;
  const PlacementGroup group = Group(
      R"({"bundles": [{"cpu": 1, "custom": 4}, {"cpu": 2, "gpu": 1, "custom": 3}, {"cpu": 2, "gpu": 1, "custom": 3}]})");
  const auto reservation = ledger.Reserve(group);
  ASSERT_TRUE(reservation);
  EXPECT_FALSE(ledger.Reserve(group));
  EXPECT_TRUE(ledger.FitsWhenIdle(group));
  EXPECT_EQ(BundleToJson(node.free),
            Json({{"cpu", 3}, {"gpu", 1}, {"custom", 10}}));
  ledger.Release(*reservation);
  EXPECT_EQ(node.free, node.total);
}

TEST(Ledger, TakesAFirstBundleThatIsEmptyOrOnlyAGpu) {
  Ledger ledger = LedgerOf({R"({"cpu": 1})", R"({"gpu": 2})"});
  EXPECT_THAT(Place(ledger, R"([{}, {"gpu": 1}])"), ElementsAre(1, 1));
  EXPECT_THAT(Place(ledger, R"([{"gpu": 1}, {"cpu": 1}])"), ElementsAre(1, 0));
}

TEST(Ledger, ACustomResourceInASecondBundleLimitsConcurrency) {
  EXPECT_EQ(HowManyFit(LedgerOf({R"({"cpu": 8, "licence": 2})"}),
                       R"({"bundles": [{"cpu": 1}, {"licence": 1}]})"),
            2);
}

TEST(Ledger, CountsGpusCardByCard) {
  Ledger ledger = LedgerOf({R"({"gpu": 2})"});
  EXPECT_EQ(HowManyFit(ledger, R"({"gpu": 0.6})"), 2);
  EXPECT_EQ(HowManyFit(ledger, R"({"gpu": 0.4})"), 4);
  EXPECT_EQ(HowManyFit(ledger, R"({"gpu": 0.1})"), 20);
  EXPECT_EQ(HowManyFit(ledger, R"({"gpu": 0.33333333})"), 6);
  EXPECT_THAT(ledger.Reserve(Group(R"({"gpu": 0.5})"))->front().gpus,
              ElementsAre(0));
  EXPECT_THAT(ledger.Reserve(Group(R"({"gpu": 0.25})"))->front().gpus,
              ElementsAre(0));
  EXPECT_THAT(ledger.Reserve(Group(R"({"gpu": 1})"))->front().gpus,
              ElementsAre(1));
}

TEST(Ledger, LeavesAShareOfEachNodesCpusFree) {
  const std::string group =
      R"({"bundles": [{"cpu": 1}], "max_cpu_fraction_per_node": 0.5})";
  EXPECT_EQ(HowManyFit(LedgerOf({R"({"cpu": 8})", R"({"cpu": 5})"}), group), 6);
  EXPECT_EQ(HowManyFit(LedgerOf({R"({"cpu": 1})"}), group), 1);
}

TEST(Ledger, PlacesNothingOnADrainingNode) {
  Ledger ledger = LedgerOf({R"({"cpu": 4})", R"({"cpu": 1})"});
  ledger.DrainNode(NodeId{0});
  EXPECT_EQ(HowManyFit(ledger, R"({"cpu": 1})"), 1);
  EXPECT_FALSE(ledger.FitsWhenIdle(Group(R"({"cpu": 2})")));
  ledger.RemoveNode(NodeId{0});
  EXPECT_EQ(BundleToJson(ledger.total()), Json({{"cpu", 1}}));
}

}  // namespace
}  // namespace tune::internal
