// Runs two experiments with a linked trainable on the cluster of argv[1]. Or
// runs a Trainer there, from the checkpoint argv[2] and with the loggers
// argv[3].
#include <tune/trainer.h>
#include <tune/tune.h>

#include <fstream>
#include <iostream>

tune::Metrics ReadBlob(const tune::Config& /*config*/, tune::Context& context) {
  const auto bytes = context.Blob("words");
  return {{"blob", std::string(reinterpret_cast<const char*>(bytes.data()),
                               bytes.size())}};
}
TUNE_REGISTER_FUNCTION(ReadBlob);

int TrainFrom(const char* checkpoint, const char* loggers,
              const tune::RunOptions& options) {
  tune::Trainer trainer(
      {.settings = {{"name", "t"}, {"scaling", {{"num_workers", 1}}}}},
      options);
  std::cerr << trainer.Start() << '\n';
  const auto values = trainer.Run(
      [](const tune::Config& /*config*/, tune::Context& context) {
        return tune::Metrics::parse(
            std::ifstream(context.checkpoint().value() / "value"));
      },
      tune::Config::object(),
      {.start_from = checkpoint, .loggers = tune::Config::parse(loggers)});
  std::cerr << values.status() << '\n';
  if (values.ok()) std::cout << "read " << values->front() << '\n';
  return values.ok() && trainer.Run([] { return 1; }).ok() ? 0 : 1;
}

int main(int argc, char** argv) {
  tune::Init(argc, argv);
  const tune::RunOptions options{.resources = {{"cpu", 0}}, .cluster = argv[1]};
  if (argc > 3) return TrainFrom(argv[2], argv[3], options);
  std::vector<tune::Experiment> experiments;
  for (const std::string_view words : {"for first", "for second"}) {
    experiments.push_back(
        {.settings = {{"name", words.substr(4)},
                      {"trainable", {{"name", "ReadBlob"}}},
                      {"num_samples", 2}},
         .blobs = {{"words", std::as_bytes(std::span(words))}}});
  }
  const auto analyses = tune::RunAll(experiments, options);
  std::cerr << analyses.status() << '\n';
  return analyses.ok() ? 0 : 1;
}
