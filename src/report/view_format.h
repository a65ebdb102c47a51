// The files that show a trial's history: result.json, progress.csv and the
// like.
#ifndef TUNE_REPORT_VIEW_FORMAT_H_
#define TUNE_REPORT_VIEW_FORMAT_H_

#include <functional>
#include <memory>
#include <string>

#include "json/json.h"

namespace tune::internal {

// Encodes one trial's rows, which are as in result.json.
class ViewFormat {
 public:
  virtual ~ViewFormat() = default;
  virtual std::string FileName() const = 0;
  // Sees each row before it is encoded. True if what is already encoded must be
  // written again, as for a new column.
  virtual bool Learn(const Json& /*row*/) { return false; }
  virtual void EncodeHeader(std::string& /*out*/) {}
  virtual void Encode(const Json& row, std::string& out) = 0;
};

using MakeViewFormat = std::function<std::unique_ptr<ViewFormat>()>;

std::unique_ptr<ViewFormat> MakeJsonView();
std::unique_ptr<ViewFormat> MakeCsvView();

}  // namespace tune::internal

#endif  // TUNE_REPORT_VIEW_FORMAT_H_
