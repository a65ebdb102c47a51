// Changing bytes mostly breaks the JSON, and so never reaches the checks behind
// it. Three mutations in four therefore replace a whole token.
#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

// Weak, as the test that replays the seeds does not link libFuzzer.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(char* data, size_t size,
                                                 size_t max_size);

namespace {

constexpr auto kEdgeValues = std::to_array<std::string_view>({
    "0",
    "-1",
    "1",
    "2",
    "0.5",
    "-0.0",
    "1e-320",
    "1e-18",
    "1e18",
    "1e308",
    "-1e308",
    "2147483648",
    "9007199254740993",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "null",
    "true",
    "[]",
    "{}",
    "[[]]",
    "[1,1]",
    "[0,1e308]",
    R"("")",
    R"("NaN")",
    R"("-Infinity")",
    R"("1e999")",
    R"("{x}")",
    R"("{")",
    R"("/")",
    R"("\u0000")",
    R"("9999999999Ti")",
    R"({"choice":[{},1]})",
    R"({"grid_search":[1,"a"]})",
    R"({"expr":"1/0"})",
    R"({"randint":[0,9223372036854775807]})",
});

// Strings, numbers and literals.
std::vector<std::string_view> Tokens(std::string_view text) {
  constexpr std::string_view kBetween = "{}[]:,= \n";
  std::vector<std::string_view> tokens;
  size_t end = 1;  // The first letter picks the parser.
  while (true) {
    const size_t begin = text.find_first_not_of(kBetween, end);
    if (begin == std::string_view::npos) return tokens;
    end = text[begin] == '"'
              ? std::min(text.find('"', begin + 1), text.size() - 1) + 1
              : text.find_first_of(kBetween, begin);
    tokens.push_back(text.substr(begin, end - begin));
  }
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size,
                                          size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  const auto tokens = Tokens({data, size});
  if (tokens.empty() || random() % 4 == 0)
    return LLVMFuzzerMutate(data, size, max_size);
  const auto pick = [&](const auto& list) {
    return list[random() % list.size()];
  };
  const std::string_view old = pick(tokens);
  std::string text(data, size);
  text.replace(static_cast<size_t>(old.data() - data), old.size(),
               random() % 4 == 0 ? pick(tokens) : pick(kEdgeValues));
  return text.copy(data, max_size);
}
