// The little of XGBoost's C interface that this example needs.
#ifndef TUNE_EXAMPLES_XGBOOST_BOOSTER_H_
#define TUNE_EXAMPLES_XGBOOST_BOOSTER_H_

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace boosting {

struct Rows {
  std::shared_ptr<void> matrix;
  std::vector<float> labels;
};

// A CSV file with a header row and the label last. Every fourth row is held
// out.
struct Split {
  explicit Split(const std::filesystem::path& csv);

  Rows training;
  Rows validation;
};

struct Score {
  double logloss = 0;
  double accuracy = 0;
};

// A binary classifier. `data` must outlive it.
class Booster {
 public:
  explicit Booster(const Split& data);

  void Set(const std::string& parameter, const std::string& value);
  void AddTree();
  Score Validate() const;
  // As XGBoost itself has it.
  int threads() const;

  // XGBoost's model file, which has the trees but not the parameters.
  void Save(const std::filesystem::path& file) const;
  void Load(const std::filesystem::path& file);

 private:
  const Split& data_;
  std::shared_ptr<void> handle_;
};

}  // namespace boosting

#endif  // TUNE_EXAMPLES_XGBOOST_BOOSTER_H_
