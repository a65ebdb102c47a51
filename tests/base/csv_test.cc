#include "base/csv.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "base/error.h"

namespace tune::internal {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// The rows under the header that has an "a".
Json CsvValues(const std::string& bytes) {
  const auto table = CsvTable::Read(bytes, [](const Strings& cells) {
    return std::ranges::count(cells, "a") > 0;
  });
  if (!table) return nullptr;
  Json rows = Json::array();
  for (const CsvTable::Row& row : table->rows()) {
    Json& values = rows.emplace_back();
    for (size_t i = 0; i < row.cells.size(); ++i)
      values.push_back(table->Value(row, i));
  }
  return rows;
}

TEST(Csv, ReadsTheSameTableHoweverItIsSaved) {
  const std::string plain = "a,b,c\n0.5,1024,True\n-1e-05,,x y\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : plain) utf16 += {letter, '\0'};
  for (const std::string& bytes : Strings{
           plain, utf16, "\xEF\xBB\xBF" + plain,
           "sep=;\r\na;b;c\r\n0,5;1.024;TRUE\r\n;;\r\n-1,00E-05;;x y",
           "Runs, by date\n\na\tb\tc\t\r50%\t1\u00A0024\ttrue\r-1e-5\t\tx y\t",
           "a, b, c\n\"0,5\", 1024, true\na,b,c\n\u22120.00001,, \"x y\"\n",
           "a|b|c\n0.5|1,024|true\n-.00001||x y\n"}) {
    EXPECT_EQ(CsvValues(bytes),
              Parse(R"([[0.5, 1024, true], [-1e-5, null, "x y"]])"))
        << bytes;
  }
}

TEST(Csv, KeepsWhatIsInQuotes) {
  EXPECT_EQ(CsvValues("a,b\n\"[1, 2]\",\"say \"\"x\"\",\ntwice\"\n5\"\n"),
            Parse(R"([["[1, 2]", "say \"x\",\ntwice"], ["5\"", null]])"));
}

TEST(Csv, NeedsAHeader) { EXPECT_EQ(CsvValues("b,c\n1,2\n"), nullptr); }

TEST(Csv, NamesTheLineThatItCannotRead) {
  for (const char* rows : {"1,\"2\n3,4\n", "1,2,3\n", "\"1,024\",7\n"}) {
    EXPECT_THAT([&] { CsvValues(std::string("a,b\n\"x\ny\",1\n") + rows); },
                ThrowsMessage<InputError>(HasSubstr("line 4")));
  }
}

}  // namespace
}  // namespace tune::internal
