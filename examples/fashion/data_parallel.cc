// The perceptron on several ranks: each takes its shard of an epoch, and they
// average their gradients.
#include <tune/collective.h>

#include "perceptron.h"

namespace collective = tune::collective;

void DataParallelMlp(const tune::Config& config, tune::Context& context) {
  const fashion::DataSet data(context.File("data"));
  // One seed and one gradient for all, so their models stay the same.
  fashion::Perceptron model(config.at("hidden"), context.seed());
  if (context.checkpoint()) model.Load(*context.checkpoint() / "model");

  while (true) {
    const auto batches = context.Shard(
        fashion::kTrainingImages, config.at("batch_size"), context.iteration());
    double train_loss = 0;
    for (const std::vector<int64_t>& batch : batches) {
      const std::vector<int> indices(batch.begin(), batch.end());
      train_loss += model.ComputeGradient(data.Gather(indices));
      collective::AllReduce(context, model.gradient(),
                            collective::Reduction::kMean);
      model.Update(config.at("lr"), config.at("momentum"));
    }
    const auto [loss, accuracy] = model.Validate(data);
    context.Report({{"train_loss", train_loss / batches.size()},
                    {"val_loss", loss},
                    {"val_accuracy", accuracy}},
                   [&](const std::filesystem::path& dir) {
                     if (context.rank() == 0) model.Save(dir / "model");
                   });
  }
}
TUNE_REGISTER_FUNCTION(DataParallelMlp);
