#include "perceptron.h"

#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <stdexcept>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace fashion {
namespace {

// Views of the layers in a flat vector.
template <typename Matrix, typename Pointer>
struct Layers {
  Layers(Pointer data, int hidden)
      : inner(data, hidden, kPixels),
        inner_bias(data + inner.size(), hidden, 1),
        outer(inner_bias.data() + hidden, kClasses, hidden),
        outer_bias(outer.data() + outer.size(), kClasses, 1) {}

  Eigen::Map<Matrix> inner, inner_bias, outer, outer_bias;
};
using ConstLayers = Layers<const Eigen::MatrixXf, const float*>;
using MutableLayers = Layers<Eigen::MatrixXf, float*>;

float CrossEntropy(const Eigen::MatrixXf& probabilities, const Batch& batch) {
  float sum = 0;
  for (int i = 0; i < probabilities.cols(); ++i)
    sum -= std::log(probabilities(batch.labels[i], i) + 1e-12F);
  return sum / static_cast<float>(probabilities.cols());
}

}  // namespace

Perceptron::Perceptron(int hidden, uint32_t seed)
    : hidden_(hidden),
      weights_(Eigen::VectorXf::Zero(hidden * (kPixels + 1) +
                                     kClasses * (hidden + 1))),
      velocity_(weights_),
      gradient_(weights_) {
#ifdef __SSE__
  // The momentum of a dead unit decays into denormal numbers, which are very
  // slow.
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
  std::mt19937 random(seed);
  MutableLayers layers(weights_.data(), hidden_);
  for (auto* layer : {&layers.inner, &layers.outer}) {
    std::normal_distribution<float> draw(
        0, std::sqrt(1 / static_cast<float>(layer->cols())));
    for (float& weight : layer->reshaped()) weight = draw(random);
  }
}

Eigen::MatrixXf Perceptron::Predict(const Batch& batch,
                                    Eigen::MatrixXf& hidden) const {
  const ConstLayers layers(weights_.data(), hidden_);
  hidden = ((layers.inner * batch.images).colwise() + layers.inner_bias.col(0))
               .cwiseMax(0);
  Eigen::MatrixXf scores =
      (layers.outer * hidden).colwise() + layers.outer_bias.col(0);
  for (auto column : scores.colwise()) {
    column = (column.array() - column.maxCoeff()).exp();
    column /= column.sum();
  }
  return scores;
}

float Perceptron::ComputeGradient(const Batch& batch) {
  Eigen::MatrixXf hidden;
  Eigen::MatrixXf error = Predict(batch, hidden);
  const float loss = CrossEntropy(error, batch);
  for (int i = 0; i < error.cols(); ++i) error(batch.labels[i], i) -= 1;
  error /= static_cast<float>(error.cols());
  Eigen::MatrixXf hidden_error =
      ConstLayers(weights_.data(), hidden_).outer.transpose() * error;
  hidden_error = (hidden.array() > 0).select(hidden_error, 0);
  MutableLayers gradient(gradient_.data(), hidden_);
  gradient.outer.noalias() = error * hidden.transpose();
  gradient.outer_bias = error.rowwise().sum();
  gradient.inner.noalias() = hidden_error * batch.images.transpose();
  gradient.inner_bias = hidden_error.rowwise().sum();
  return loss;
}

void Perceptron::Update(float learning_rate, float momentum) {
  velocity_ = momentum * velocity_ + gradient_;
  weights_ -= learning_rate * velocity_;
}

Perceptron::Score Perceptron::Validate(const DataSet& data) const {
  constexpr int kBatchSize = 500;
  constexpr double kCount = kImages - kTrainingImages;
  double loss = 0;
  int correct = 0;
  std::vector<int> indices(kBatchSize);
  Eigen::MatrixXf hidden;
  for (int first = kTrainingImages; first < kImages; first += kBatchSize) {
    std::iota(indices.begin(), indices.end(), first);
    const Batch batch = data.Gather(indices);
    const Eigen::MatrixXf probabilities = Predict(batch, hidden);
    loss += CrossEntropy(probabilities, batch) * kBatchSize;
    for (int i = 0; i < kBatchSize; ++i) {
      int guess = 0;
      probabilities.col(i).maxCoeff(&guess);
      correct += guess == batch.labels[i] ? 1 : 0;
    }
  }
  return {loss / kCount, correct / kCount};
}

void Perceptron::Save(const std::filesystem::path& file) const {
  std::ofstream out(file, std::ios::binary);
  for (const Eigen::VectorXf* part : {&weights_, &velocity_}) {
    out.write(reinterpret_cast<const char*>(part->data()),
              part->size() * std::streamsize{sizeof(float)});
  }
  if (!out.flush()) throw std::runtime_error("cannot write " + file.string());
}

void Perceptron::Load(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  for (Eigen::VectorXf* part : {&weights_, &velocity_}) {
    in.read(reinterpret_cast<char*>(part->data()),
            part->size() * std::streamsize{sizeof(float)});
  }
  if (!in) throw std::runtime_error("cannot read " + file.string());
}

}  // namespace fashion
