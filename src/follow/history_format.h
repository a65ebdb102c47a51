// The files that show a trial's history: result.json, progress.csv and the
// like.
#ifndef TUNE_FOLLOW_HISTORY_FORMAT_H_
#define TUNE_FOLLOW_HISTORY_FORMAT_H_

#include <functional>
#include <memory>
#include <string>

#include "json/json.h"

namespace tune::internal {

// Encodes one trial's rows, which are as in result.json.
class HistoryFormat {
 public:
  virtual ~HistoryFormat() = default;
  virtual std::string FileName() const = 0;
  // Sees each row before it is encoded. True if what is already encoded must be
  // written again, as for a new column.
  virtual bool Learn(const Json& /*row*/) { return false; }
  virtual void EncodeHeader(std::string& /*out*/) {}
  virtual void Encode(const Json& row, std::string& out) = 0;
};

using MakeHistoryFormat = std::function<std::unique_ptr<HistoryFormat>()>;

std::unique_ptr<HistoryFormat> MakeJsonFormat();
std::unique_ptr<HistoryFormat> MakeCsvFormat();

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_HISTORY_FORMAT_H_
