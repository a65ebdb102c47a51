#include "trial/registry.h"

#include <gmock/gmock.h>

#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace tune::internal {
namespace {

class NeverSaves : public Trainable {
 public:
  Metrics Step() override { return {}; }
};
TUNE_REGISTER_TRAINABLE(NeverSaves);

class SavesPrivately : public NeverSaves {
  void SaveCheckpoint(const std::filesystem::path& /*dir*/) override {}
};
TUNE_REGISTER_TRAINABLE(SavesPrivately);

void Twice(const Config& /*config*/, Context& /*context*/) {}
TUNE_REGISTER_FUNCTION(Twice);
TUNE_REGISTER_FUNCTION(Twice);

Json CpusFor(const Config& config) {
  if (config.empty()) throw std::invalid_argument("no size");
  return {{"cpu", config["size"]}};
}
TUNE_REGISTER_RESOURCES(NeverSaves, CpusFor);
TUNE_REGISTER_RESOURCES(Misspelt, CpusFor);

// What Serve prints after its marker, given this standard input.
Json AnswersOf(const std::string& mode, const std::string& name,
               const std::string& input = "") {
  const std::istringstream in(input);
  std::stringstream out;
  std::streambuf* const usual_in = std::cin.rdbuf(in.rdbuf());
  std::streambuf* const usual_out = std::cout.rdbuf(out.rdbuf());
  const int status = Serve(mode, name);
  std::cin.rdbuf(usual_in);
  std::cout.rdbuf(usual_out);
  EXPECT_EQ(status, 0);
  Json answers = Json::array();
  for (std::string line; std::getline(out, line);) {
    if (line.starts_with(kProbeMarker))
      answers.push_back(Parse(line.substr(kProbeMarker.size())));
  }
  return answers;
}

TEST(RegistryTest, DescribesWhatEachTrainableCanDo) {
  Json description = AnswersOf("describe", "").at(0);
  EXPECT_EQ(description["protocol"], 1);
  Json by_name;
  for (Json& entry : description["trainables"]) {
    by_name[entry["name"].get<std::string>()] = {
        entry["count"], entry["can_save"], entry["computes_resources"]};
  }
  EXPECT_EQ(Dump(by_name["NeverSaves"]), "[1,false,true]");
  EXPECT_EQ(Dump(by_name["SavesPrivately"]), "[1,true,false]");
  EXPECT_EQ(Dump(by_name["Twice"]), "[2,null,false]");
  EXPECT_EQ(Dump(by_name["Misspelt"]), "[0,null,true]");
}

TEST(RegistryTest, ARequestAloneRegistersNoTrainable) {
  EXPECT_THROW(FindRegistered("Misspelt"), std::runtime_error);
  EXPECT_THROW(FindRegistered("Absent"), std::runtime_error);
}

TEST(RegistryTest, AnswersEachConfigEvenAfterOneFails) {
  EXPECT_EQ(AnswersOf("resources", "NeverSaves", "{}\n{\"size\": 2}\n"),
            Parse(R"([{"error": "no size"}, {"resources": {"cpu": 2}}])"));
}

TEST(RegistryTest, AnUnknownModeFails) { EXPECT_EQ(Serve("dance", ""), 1); }

}  // namespace
}  // namespace tune::internal
