#include "data_set.h"

#include <zlib.h>

#include <memory>
#include <stdexcept>

namespace fashion {
namespace {

std::vector<uint8_t> ReadIdx(const std::filesystem::path& path, int header_size,
                             int size) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      gzopen(path.c_str(), "rb"), gzclose);
  std::vector<uint8_t> bytes(size);
  if (file == nullptr ||
      gzread(file.get(), bytes.data(), header_size) != header_size ||
      gzread(file.get(), bytes.data(), size) != size) {
    throw std::runtime_error("cannot read " + path.string());
  }
  return bytes;
}

}  // namespace

DataSet::DataSet(const std::filesystem::path& dir)
    : pixels_(
          ReadIdx(dir / "train-images-idx3-ubyte.gz", 16, kImages * kPixels)),
      labels_(ReadIdx(dir / "train-labels-idx1-ubyte.gz", 8, kImages)) {}

Batch DataSet::Gather(std::span<const int> indices) const {
  constexpr float kMean = 73;
  constexpr float kDeviation = 90;
  Batch batch{Eigen::MatrixXf(kPixels, indices.size()), {}};
  for (const int index : indices) {
    const Eigen::Map<const Eigen::Array<uint8_t, kPixels, 1>> image(
        pixels_.data() + index * kPixels);
    batch.images.col(std::ssize(batch.labels)) =
        (image.cast<float>() - kMean) / kDeviation;
    batch.labels.push_back(labels_[index]);
  }
  return batch;
}

}  // namespace fashion
