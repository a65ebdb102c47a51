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

std::unique_ptr<Searcher> ReadSearcher(const Field& options,
                                       const SearcherSetting& /*setting*/) {
  options.Get("type").OneOf(SearcherNames());
  options.AllowKeys({"type"});
  return nullptr;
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
