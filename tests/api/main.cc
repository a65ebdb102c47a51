// These tests link their trainables in, so this program is their trial process
// too.
#include <gtest/gtest.h>

#include "tune/tune.h"

int main(int argc, char** argv) {
  tune::Init(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
