// Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from Debian's
// dataset-fashion-mnist.
#ifndef TUNE_EXAMPLES_FASHION_DATA_SET_H_
#define TUNE_EXAMPLES_FASHION_DATA_SET_H_

#include <Eigen/Core>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace fashion {

inline constexpr int kPixels = 28 * 28;
inline constexpr int kClasses = 10;
// The first of the 60,000 images are for training, and the rest for validation.
inline constexpr int kTrainingImages = 50000;
inline constexpr int kImages = 60000;

struct Batch {
  Eigen::MatrixXf images;  // A column for each.
  std::vector<int> labels;
};

class DataSet {
 public:
  // Throws std::runtime_error.
  explicit DataSet(const std::filesystem::path& dir);

  Batch Gather(std::span<const int> indices) const;

 private:
  std::vector<uint8_t> pixels_;
  std::vector<uint8_t> labels_;
};

}  // namespace fashion

#endif  // TUNE_EXAMPLES_FASHION_DATA_SET_H_
