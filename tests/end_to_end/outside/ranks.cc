#include <tune/collective.h>

tune::Metrics RollCall(const tune::Config& /*config*/, tune::Context& context) {
  return {{"all",
           tune::collective::AllGather(context, std::array{context.rank()})}};
}
TUNE_REGISTER_FUNCTION(RollCall);
