#ifndef TUNE_EXAMPLES_FASHION_PERCEPTRON_H_
#define TUNE_EXAMPLES_FASHION_PERCEPTRON_H_

#include <Eigen/Core>
#include <filesystem>

#include "data_set.h"

namespace fashion {

// One hidden layer of ReLUs and a softmax, trained by SGD with momentum.
class Perceptron {
 public:
  Perceptron(int hidden, uint32_t seed);

  // Of the batch's mean cross-entropy, which it returns.
  float ComputeGradient(const Batch& batch);
  // All parameters' in one vector.
  Eigen::VectorXf& gradient() { return gradient_; }
  void Update(float learning_rate, float momentum);

  struct Score {
    double loss = 0;
    double accuracy = 0;
  };
  Score Validate(const DataSet& data) const;

  // These throw std::runtime_error.
  void Save(const std::filesystem::path& file) const;
  void Load(const std::filesystem::path& file);

 private:
  // Returns each class's probability, and leaves the hidden layer in `hidden`.
  Eigen::MatrixXf Predict(const Batch& batch, Eigen::MatrixXf& hidden) const;

  int hidden_;
  Eigen::VectorXf weights_;
  Eigen::VectorXf velocity_;
  Eigen::VectorXf gradient_;
};

}  // namespace fashion

#endif  // TUNE_EXAMPLES_FASHION_PERCEPTRON_H_
