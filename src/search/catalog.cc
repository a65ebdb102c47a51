#include "search/catalog.h"

#include "base/status.h"
#include "search/automatic.h"
#include "search/cmaes.h"
#include "search/gp.h"
#include "search/nsga2.h"
#include "search/sobol.h"
#include "search/tpe.h"

namespace tune {
namespace internal {
namespace {

// Random search for callers who want an object.
class RandomSearcher : public Searcher {
 public:
  explicit RandomSearcher(Space space) : space_(std::move(space)) {}

  void Observe(const Fact& /*fact*/) override {}

  std::optional<Config> Propose(const Query& query) const override {
    return Sample(space_, query.seed,
                  query.cell.value_or(query.trial) % GridSize(space_));
  }

 private:
  Space space_;
};

std::unique_ptr<SearchStrategy> MakeStrategy(const std::string& type,
                                             const Encoding& encoding,
                                             const SearcherSetting& setting) {
  if (type == "sobol") return std::make_unique<Sobol>(encoding);
  if (type == "tpe") return std::make_unique<Tpe>(encoding);
  if (type == "gp") return std::make_unique<Gp>(encoding);
  if (type == "cmaes") return std::make_unique<Cmaes>(encoding);
  if (type == "nsga2") return std::make_unique<Nsga2>(encoding);
  return MakeAutomatic(encoding, setting.trial_count);
}

}  // namespace

const Strings& SearcherNames() {
  static const Strings kNames = {"auto", "random", "sobol", "tpe",
                                 "gp",   "cmaes",  "nsga2"};
  return kNames;
}

std::unique_ptr<Searcher> ReadSearcher(const Field& options,
                                       const SearcherSetting& setting) {
  const std::string type = options.Get("type").OneOf(SearcherNames());
  options.AllowKeys({"type"});
  const auto encoding = std::make_shared<const Encoding>(setting.space);
  const bool ranks = !setting.study.metric.empty();
  const bool only_grids = std::ranges::all_of(encoding->axes(), &Axis::grid);
  if (type == "random" ||
      (type == "auto" && (!ranks || only_grids || setting.population))) {
    return nullptr;
  }
  if (!ranks && type != "sobol") {
    options.Fail(type +
                 " learns from results, so the experiment needs a `metric` and "
                 "a `mode`");
  }
  if (type == "cmaes" && !setting.study.further_objectives.empty()) {
    options.Fail(
        "cmaes takes one objective; auto, gp, tpe and nsga2 take several");
  }
  return SearchBy(MakeStrategy(type, *encoding, setting), encoding,
                  setting.study);
}

}  // namespace internal

absl::StatusOr<std::unique_ptr<Searcher>> MakeSearcher(
    const nlohmann::json& options, const nlohmann::json& space,
    const Study& study) {
  using internal::Field;
  return internal::CatchAsStatus([&]() -> std::unique_ptr<Searcher> {
    const nlohmann::json object = internal::WithType(options);
    const auto read = std::make_shared<const internal::Space>(
        internal::Space::Read(Field(space, "config"), {}));
    if (auto searcher =
            internal::ReadSearcher(Field(object, "searcher"), {study, read})) {
      return searcher;
    }
    return std::make_unique<internal::RandomSearcher>(*read);
  });
}

}  // namespace tune
