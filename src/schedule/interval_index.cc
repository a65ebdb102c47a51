#include "schedule/interval_index.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace tune::internal {

IntervalIndex::EventCounter::EventCounter(Events events)
    : events_(std::move(events)) {
  const size_t size = events_.size();
  Events by_value;  // (value, position)
  by_value.reserve(size);
  for (size_t i = 0; i < size; ++i) by_value.emplace_back(events_[i].second, i);
  std::ranges::sort(by_value);
  std::vector<uint32_t> ranks(size);
  sorted_values_.reserve(size);
  for (const auto& [value, position] : by_value) {
    ranks[static_cast<size_t>(position)] = sorted_values_.size();
    sorted_values_.push_back(value);
  }

  // From the highest bit down, each level notes one bit of every rank, and
  // then moves the ranks that lack it to the front.
  levels_.resize(std::bit_width(size));
  for (size_t bit = levels_.size(); bit-- > 0;) {
    std::vector<Word>& level = levels_[bit];
    level.resize(size / 32 + 1);
    for (size_t i = 0; i < size; ++i)
      level[i / 32].bits |= (ranks[i] >> bit & 1) << (i % 32);
    for (size_t i = 1; i < level.size(); ++i) {
      level[i].ones_before =
          level[i - 1].ones_before + std::popcount(level[i - 1].bits);
    }
    std::stable_partition(ranks.begin(), ranks.end(), [bit](uint32_t rank) {
      return (rank >> bit & 1) == 0;
    });
  }
}

size_t IntervalIndex::EventCounter::OnesBefore(const std::vector<Word>& level,
                                               size_t position) {
  const Word& word = level[position / 32];
  return word.ones_before +
         std::popcount(word.bits & ((uint32_t{1} << position % 32) - 1));
}

int64_t IntervalIndex::EventCounter::Count(double time, double limit) const {
  const size_t rank_limit =
      std::ranges::upper_bound(sorted_values_, limit) - sorted_values_.begin();
  // The events up to `time` whose ranks agree with the limit in the bits so
  // far.
  size_t begin = 0;
  size_t end =
      std::ranges::upper_bound(events_, time, {}, &Events::value_type::first) -
      events_.begin();
  size_t count = 0;
  for (size_t bit = levels_.size(); bit-- > 0 && begin < end;) {
    const std::vector<Word>& level = levels_[bit];
    const size_t ones_to_begin = OnesBefore(level, begin);
    const size_t ones_to_end = OnesBefore(level, end);
    if ((rank_limit >> bit & 1) == 0) {
      begin -= ones_to_begin;
      end -= ones_to_end;
    } else {
      count += (end - ones_to_end) - (begin - ones_to_begin);
      const size_t zeros = events_.size() - OnesBefore(level, events_.size());
      begin = zeros + ones_to_begin;
      end = zeros + ones_to_end;
    }
  }
  return static_cast<int64_t>(count);
}

void IntervalIndex::Add(double time, double value) {
  added_.emplace_back(time, value);
  FlushIfFull();
}

void IntervalIndex::Remove(double time, double value) {
  removed_.emplace_back(time, value);
  FlushIfFull();
}

int64_t IntervalIndex::CountAtMost(double time, double limit) const {
  const auto counts = [&](const Events::value_type& event) {
    return event.first <= time && event.second <= limit;
  };
  int64_t count = std::ranges::count_if(added_, counts) -
                  std::ranges::count_if(removed_, counts);
  for (const Block& block : blocks_)
    count += block.added.Count(time, limit) - block.removed.Count(time, limit);
  return count;
}

void IntervalIndex::FlushIfFull() {
  constexpr size_t kSmallestBlock = 256;
  if (added_.size() + removed_.size() < kSmallestBlock) return;
  Events added = std::exchange(added_, {});
  Events removed = std::exchange(removed_, {});
  std::ranges::sort(added);
  std::ranges::sort(removed);
  const auto absorb = [](Events& events, const EventCounter& older) {
    const auto middle = events.insert(events.end(), older.events().begin(),
                                      older.events().end());
    std::inplace_merge(events.begin(), middle, events.end());
  };
  while (!blocks_.empty() &&
         blocks_.back().size() <= 2 * (added.size() + removed.size())) {
    absorb(added, blocks_.back().added);
    absorb(removed, blocks_.back().removed);
    blocks_.pop_back();
  }
  // Opposite changes cancel.
  const auto without = [](const Events& events, const Events& opposite) {
    Events rest;
    std::ranges::set_difference(events, opposite, std::back_inserter(rest));
    return EventCounter(std::move(rest));
  };
  blocks_.push_back({without(added, removed), without(removed, added)});
}

}  // namespace tune::internal
