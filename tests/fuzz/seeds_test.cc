#include <gtest/gtest.h>

#include "os/file.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size);

namespace tune::internal {
namespace {

// The seeds include every input that the fuzzer has found a fault with.
TEST(FuzzSeeds, AreAcceptedOrRefusedCleanly) {
  int count = 0;
  for (const auto& seed :
       std::filesystem::directory_iterator(TUNE_TEST_DATA "/fuzz")) {
    const std::string input = ReadFile(seed.path());
    EXPECT_NO_THROW(LLVMFuzzerTestOneInput(input.data(), input.size()))
        << seed.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace tune::internal
