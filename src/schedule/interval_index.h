#ifndef TUNE_SCHEDULE_INTERVAL_INDEX_H_
#define TUNE_SCHEDULE_INTERVAL_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tune::internal {

// A multiset of numbers that changes along a time axis, and can be counted as
// it is at any time. Changes may come in any order of time. With n changes, a
// count takes O(log^2 n), and so does a change, amortised. Nothing is NaN.
class IntervalIndex {
 public:
  // From `time` on, the set holds `value` once more, or once less.
  void Add(double time, double value);
  void Remove(double time, double value);

  // How many numbers are at most `limit` at `time`.
  int64_t CountAtMost(double time, double limit) const;

 private:
  using Events = std::vector<std::pair<double, double>>;  // (time, value)

  // Fixed events, counted by a wavelet matrix over the ranks of their values
  // (Claude, Navarro and Ordóñez, 2015).
  class EventCounter {
   public:
    // Takes them sorted.
    explicit EventCounter(Events events);

    const Events& events() const { return events_; }
    // Those up to `time` with a value up to `limit`.
    int64_t Count(double time, double limit) const;

   private:
    // 32 bits of one level, and the number of ones before them.
    struct Word {
      uint32_t bits = 0;
      uint32_t ones_before = 0;
    };

    static size_t OnesBefore(const std::vector<Word>& level, size_t position);

    Events events_;
    std::vector<double> sorted_values_;
    std::vector<std::vector<Word>> levels_;  // One for each bit of a rank.
  };

  struct Block {
    EventCounter added;
    EventCounter removed;

    size_t size() const {
      return added.events().size() + removed.events().size();
    }
  };

  void FlushIfFull();

  // The newest changes, which are in no block yet.
  Events added_;
  Events removed_;
  // Each is more than twice the size of the next (Bentley and Saxe, 1980).
  std::vector<Block> blocks_;
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_INTERVAL_INDEX_H_
