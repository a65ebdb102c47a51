#include "search/catalog.h"

#include "base/status.h"

namespace tune {
namespace internal {
namespace {

// Random search for callers who want an object.
class RandomSearcher : public Searcher {
 public:
  explicit RandomSearcher(Space space) : space_(std::move(space)) {}

  void Observe(const Fact& /*fact*/) override {}

  std::optional<Config> Propose(const Query& query) const override {
    return Sample(space_, query.seed, query.trial % GridSize(space_));
  }

 private:
  Space space_;
};

}  // namespace

const Words& SearcherNames() {
  static const Words kNames = {"auto", "random"};
  return kNames;
}

std::unique_ptr<Searcher> ReadSearcher(const Field& options) {
  options.Get("type").OneOf(SearcherNames());
  options.AllowKeys({"type"});
  return nullptr;
}

}  // namespace internal

absl::StatusOr<std::unique_ptr<Searcher>> MakeSearcher(
    const nlohmann::json& options, const nlohmann::json& space,
    const Study& /*study*/) {
  using internal::Field;
  return internal::CatchAsStatus([&]() -> std::unique_ptr<Searcher> {
    const nlohmann::json object = internal::WithType(options);
    if (auto searcher = internal::ReadSearcher(Field(object, "searcher")))
      return searcher;
    return std::make_unique<internal::RandomSearcher>(
        internal::Space::Read(Field(space, "config"), {}));
  });
}

}  // namespace tune
