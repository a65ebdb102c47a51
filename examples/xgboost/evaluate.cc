// xgboost_evaluate CSV MODEL: scores a saved model on the held-out rows.
#include <cstdio>
#include <exception>

#include "booster.h"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("Usage: xgboost_evaluate CSV MODEL\n", stderr);
    return 2;
  }
  const boosting::Split data(argv[1]);
  boosting::Booster booster(data);
  booster.Load(argv[2]);
  const auto [logloss, accuracy] = booster.Validate();
  std::printf("logloss %.6f accuracy %.6f\n", logloss, accuracy);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
