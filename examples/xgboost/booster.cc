#include "booster.h"

#include <xgboost/c_api.h>

#include <array>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace boosting {
namespace {

void Check(int status) {
  if (status != 0) throw std::runtime_error(XGBGetLastError());
}

void FillMatrix(const std::vector<float>& features, Rows& rows) {
  if (rows.labels.empty())
    throw std::runtime_error("the data has too few rows");
  DMatrixHandle matrix = nullptr;
  Check(XGDMatrixCreateFromMat(features.data(), rows.labels.size(),
                               features.size() / rows.labels.size(), NAN,
                               &matrix));
  rows.matrix.reset(matrix, XGDMatrixFree);
  Check(XGDMatrixSetFloatInfo(matrix, "label", rows.labels.data(),
                              rows.labels.size()));
}

}  // namespace

Split::Split(const std::filesystem::path& csv) {
  std::ifstream file(csv);
  std::string line;
  if (!std::getline(file, line))
    throw std::runtime_error("cannot read " + csv.string());
  std::array<std::vector<float>, 2> features;
  for (int row = 0; std::getline(file, line); ++row) {
    const bool held_out = row % 4 == 0;
    std::vector<float>& values = features[held_out ? 1 : 0];
    std::istringstream cells(line);
    for (std::string cell; std::getline(cells, cell, ',');)
      values.push_back(std::stof(cell));
    (held_out ? validation : training).labels.push_back(values.back());
    values.pop_back();
  }
  FillMatrix(features[0], training);
  FillMatrix(features[1], validation);
}

Booster::Booster(const Split& data) : data_(data) {
  DMatrixHandle training = data.training.matrix.get();
  BoosterHandle handle = nullptr;
  Check(XGBoosterCreate(&training, 1, &handle));
  handle_.reset(handle, XGBoosterFree);
  Set("objective", "binary:logistic");
}

void Booster::Set(const std::string& parameter, const std::string& value) {
  Check(XGBoosterSetParam(handle_.get(), parameter.c_str(), value.c_str()));
}

void Booster::AddTree() {
  int trees = 0;
  Check(XGBoosterBoostedRounds(handle_.get(), &trees));
  Check(XGBoosterUpdateOneIter(handle_.get(), trees,
                               data_.training.matrix.get()));
}

Score Booster::Validate() const {
  bst_ulong count = 0;
  const float* chances = nullptr;
  Check(XGBoosterPredict(handle_.get(), data_.validation.matrix.get(), 0, 0, 0,
                         &count, &chances));
  Score sum;
  for (bst_ulong i = 0; i < count; ++i) {
    const double of_truth =
        data_.validation.labels[i] > 0 ? chances[i] : 1 - chances[i];
    sum.logloss -= std::log(of_truth);
    sum.accuracy += of_truth > 0.5 ? 1 : 0;
  }
  const auto rows = static_cast<double>(count);
  return {sum.logloss / rows, sum.accuracy / rows};
}

int Booster::threads() const {
  bst_ulong size = 0;
  const char* text = nullptr;
  Check(XGBoosterSaveJsonConfig(handle_.get(), &size, &text));
  return std::stoi(nlohmann::json::parse(text)["learner"]["generic_param"]
                       .at("nthread")
                       .get<std::string>());
}

void Booster::Save(const std::filesystem::path& file) const {
  Check(XGBoosterSaveModel(handle_.get(), file.c_str()));
}

void Booster::Load(const std::filesystem::path& file) {
  Check(XGBoosterLoadModel(handle_.get(), file.c_str()));
}

}  // namespace boosting
