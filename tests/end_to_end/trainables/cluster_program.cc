// Runs two experiments with a linked trainable on the cluster of argv[1].
#include <tune/tune.h>

#include <iostream>

tune::Metrics ReadBlob(const tune::Config& /*config*/, tune::Context& context) {
  const auto bytes = context.Blob("words");
  return {{"blob", std::string(reinterpret_cast<const char*>(bytes.data()),
                               bytes.size())}};
}
TUNE_REGISTER_FUNCTION(ReadBlob);

int main(int argc, char** argv) {
  tune::Init(argc, argv);
  std::vector<tune::Experiment> experiments;
  for (const std::string_view words : {"for first", "for second"}) {
    experiments.push_back(
        {.settings = {{"name", words.substr(4)},
                      {"trainable", {{"name", "ReadBlob"}}},
                      {"num_samples", 2}},
         .blobs = {{"words", std::as_bytes(std::span(words))}}});
  }
  const auto analyses = tune::RunAll(
      experiments, {.resources = {{"cpu", 0}}, .cluster = argv[1]});
  std::cerr << analyses.status() << '\n';
  return analyses.ok() ? 0 : 1;
}
