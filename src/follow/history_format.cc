#include "follow/history_format.h"

#include "base/table.h"

namespace tune::internal {
namespace {

// result.json: an object to a line.
class JsonFormat : public HistoryFormat {
 public:
  std::string FileName() const override { return "result.json"; }
  void Encode(const Json& row, std::string& out) override {
    out.append(Dump(row)).push_back('\n');
  }
};

// progress.csv: rows flattened, under a header of all keys so far.
class CsvFormat : public HistoryFormat {
 public:
  std::string FileName() const override { return "progress.csv"; }

  bool Learn(const Json& row) override {
    bool grew = false;
    for (const auto& [key, value] : row.items()) {
      if (key == "config") continue;
      if (!value.is_object()) grew |= columns_.Add(key);
      for (const auto& [inner, leaf] : Flatten(value))
        grew |= columns_.Add(Join({key, inner}, "/"));
    }
    return grew;
  }

  void EncodeHeader(std::string& out) override {
    AppendCsvLine({columns_.keys().begin(), columns_.keys().end()}, out);
  }
  void Encode(const Json& row, std::string& out) override {
    AppendCsvLine(CellsFor(columns_.keys(), row), out);
  }

 private:
  ColumnSet columns_;
};

}  // namespace

std::unique_ptr<HistoryFormat> MakeJsonFormat() {
  return std::make_unique<JsonFormat>();
}
std::unique_ptr<HistoryFormat> MakeCsvFormat() {
  return std::make_unique<CsvFormat>();
}

}  // namespace tune::internal
