#include "record/codec.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "base/error.h"

namespace tune::internal {
namespace {

// In the order of Entry's alternatives.
constexpr std::array kKinds = {"result",
                               "run_started",
                               "run_ended",
                               "experiment_stopped",
                               "notice",
                               "trial_created",
                               "attempt_started",
                               "process_started",
                               "decided",
                               "checkpoint_saved",
                               "checkpoint_dropped",
                               "attempt_ended",
                               "trial_ended",
                               "trial_reopened",
                               "node_joined",
                               "node_left",
                               "steps_lost",
                               "settings_changed",
                               "trial_paused",
                               "trial_resumed",
                               "node_judged",
                               "failures_excused"};
static_assert(kKinds.size() == std::variant_size_v<Entry>);

// In the order of each enumeration.
auto NamesOf(Outcome /*tag*/) {
  return std::array{"finished", "interrupted", "failed"};
}
auto NamesOf(Exit /*tag*/) {
  return std::array{"completed", "left", "failed", "lost", "damaged", "fatal"};
}
auto NamesOf(EndCause /*tag*/) {
  return std::array{
      "completed",   "bound",  "stopped",          "cut_short",      "aborted",
      "left_paused", "failed", "stopped_at_bound", "stopped_by_user"};
}
auto NamesOf(NodeJudged::Verdict /*tag*/) {
  return std::array{"cleared", "suspected", "set_aside"};
}
auto NamesOf(Action::Kind /*tag*/) {
  return std::array{"stop", "pause", "resume", "checkpoint", "clone", "resize"};
}

// Each lists one type's keys, for both directions. A key that is `IfSet` is
// left out while it has its type's default value.
void Keys(auto& /*key*/, Result& /*entry*/) {
  throw Error("a result is no fact");
}
void Keys(auto& /*key*/, ExperimentStopped& /*entry*/) {}
void Keys(auto& key, RunStarted& e) {
  key("settings", e.settings)("inputs", e.inputs).IfSet("amended", e.amended);
}
void Keys(auto& key, RunEnded& e) {
  key("outcome", e.outcome)("reason", e.reason);
}
void Keys(auto& key, Notice& e) {
  key("text", e.text)("trial", e.trial).IfSet("routine", e.routine);
}
void Keys(auto& key, NodeJoined& e) {
  key("node", e.node)("resources", e.resources).IfSet("embedded", e.embedded);
  key("session", e.session)("identity", e.identity);
}
void Keys(auto& key, NodeLeft& e) { key("node", e.node)("reason", e.reason); }
void Keys(auto& key, NodeJudged& e) {
  key("node", e.node)("verdict", e.verdict)("reason", e.reason);
  key.IfSet("error", e.error);
}
void Keys(auto& key, FailuresExcused& e) {
  key("trial", e.trial)("node", e.node)("count", e.count);
}
void Keys(auto& key, TrialCreated& e) {
  key("trial", e.trial)("seed", e.seed)("config", e.config);
  key("request", e.request)("task", e.task)("added", e.added);
  key.IfSet("repeat", e.repeat).IfSet("repeat_of", e.repeat_of);
}
void Keys(auto& key, AttemptStarted& e) {
  key("trial", e.trial)("attempt", e.attempt)("node", e.node)(
      "config", e.config)("from", e.from);
  key("holding", e.holding);
  key.IfSet("other_nodes", e.other_nodes);
}
void Keys(auto& key, ProcessStarted& e) {
  key("trial", e.trial)("attempt", e.attempt)("hostname", e.hostname)(
      "node_ip", e.node_ip)("pid", e.pid);
}
void Keys(auto& key, Decided& e) {
  key("action", e.action)("after_saving", e.after_saving)("source", e.source);
  key.IfSet("iteration", e.iteration)("objective", e.objective);
  key.IfSet("reason", e.reason);
}
void Keys(auto& key, CheckpointSaved& e) {
  key("checkpoint", e.checkpoint)("score", e.score);
  key.IfSet("automatic", e.automatic);
}
void Keys(auto& key, CheckpointDropped& e) {
  key("id", e.id).IfSet("reason", e.reason);
}
void Keys(auto& key, AttemptEnded& e) {
  key("trial", e.trial)("attempt", e.attempt)("exit", e.exit)("error", e.error);
  key.IfSet("reason", e.reason).IfSet("will_retry", e.will_retry);
  key.IfSet("undecided", e.undecided);
  key.IfSet("node", e.node).IfSet("excused", e.excused);
}
void Keys(auto& key, TrialEnded& e) {
  key("trial", e.trial)("cause", e.cause)("error", e.error);
  key.IfSet("metric_missing", e.metric_missing).IfSet("bound", e.bound);
}
void Keys(auto& key, TrialReopened& e) {
  key("trial", e.trial).IfSet("retries", e.retries).IfSet("node", e.node);
}
void Keys(auto& key, StepsLost& e) {
  key("trial", e.trial)("steps", e.steps)("iteration", e.iteration);
}
void Keys(auto& key, SettingsChanged& e) { key("values", e.values); }
void Keys(auto& key, PausedByUser& e) { key("trial", e.trial); }
void Keys(auto& key, ResumedByUser& e) {
  key("trial", e.trial).IfSet("cannot_save", e.cannot_save);
}
void Keys(auto& key, Addition& a) { key("id", a.id)("values", a.values); }
void Keys(auto& key, CheckpointId& id) {
  key("trial", id.trial)("index", id.index);
}
void Keys(auto& key, Checkpoint& c) {
  key("id", c.id)("position", c.position)("bytes", c.bytes)("digest", c.digest);
}
void Keys(auto& key, Position& p) {
  key("iteration", p.iteration)("sequence", p.sequence)("time_total_s",
                                                        p.time_total_s);
  key("timesteps_total", p.timesteps_total)("episodes_total", p.episodes_total);
}
void Keys(auto& key, Action& a) {
  key("kind", a.kind)("trial", a.trial)("donor", a.donor)("config", a.config);
  key("resources", a.resources)("allow_restart", a.allow_restart);
  key.IfSet("at_bound", a.at_bound);
}
void Keys(auto& key, TrainerTask& t) {
  key.IfSet("function", t.function).IfSet("command", t.command);
  key.IfSet("on_start", t.on_start).IfSet("start_from", t.start_from);
}

template <typename T>
concept IsOptional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <typename T>
concept IsPlain =
    std::is_arithmetic_v<T> || std::is_same_v<T, std::string> ||
    std::is_same_v<T, Json> || std::is_same_v<T, std::vector<std::string>>;

// The `key` that writes a value into a JSON object.
struct Encoder {
  template <typename T>
  Encoder& operator()(const char* name, const T& value) {
    if (Json json = Encode(value); !json.is_null())
      body[name] = std::move(json);
    return *this;
  }

  template <typename T>
  Encoder& IfSet(const char* name, const T& value) {
    return value == T() ? *this : (*this)(name, value);
  }

  template <typename T>
  static Json Encode(const T& value) {
    if constexpr (IsPlain<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return NamesOf(value).at(static_cast<size_t>(value));
    } else if constexpr (IsOptional<T> || std::is_same_v<T, ConfigPtr>) {
      return value ? Encode(*value) : Json();
    } else if constexpr (std::is_same_v<T, PlacementGroup>) {
      return GroupToJson(value);
    } else {
      Encoder encoder;
      // The encoder only reads.
      Keys(encoder, const_cast<T&>(value));
      return std::move(encoder.body);
    }
  }

  Json body = Json::object();
};

// The `key` that reads a value from a JSON object.
struct Decoder {
  template <typename T>
  Decoder& operator()(const char* name, T& value) {
    if (const auto found = body.find(name); found != body.end()) {
      Decode(*found, value);
    } else if constexpr (std::is_same_v<T, ConfigPtr>) {
      throw Error("a config is missing");
    }
    return *this;
  }

  template <typename T>
  Decoder& IfSet(const char* name, T& value) {
    return (*this)(name, value);
  }

  template <typename T>
  static void Decode(const Json& json, T& value) {
    if constexpr (std::is_same_v<T, double>) {
      value = AsNumber(json).value();
    } else if constexpr (IsPlain<T>) {
      value = json.get<T>();
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = NamesOf(value);
      const auto found =
          std::find(names.begin(), names.end(), json.get<std::string>());
      if (found == names.end()) throw Error("unknown word " + Dump(json));
      value = static_cast<T>(found - names.begin());
    } else if constexpr (IsOptional<T>) {
      Decode(json, value.emplace(typename T::value_type{}));
    } else if constexpr (std::is_same_v<T, ConfigPtr>) {
      value = std::make_shared<const Config>(json);
    } else if constexpr (std::is_same_v<T, PlacementGroup>) {
      value = ReadPlacementGroup(Field(json));
    } else {
      Decoder decoder{json};
      Keys(decoder, value);
    }
  }

  const Json& body;
};

template <size_t kIndex = 0>
Entry EmptyEntry(std::string_view kind) {
  if constexpr (kIndex == kKinds.size()) {
    throw Error("unknown kind " + std::string(kind));
  } else {
    return kind == kKinds[kIndex] ? Entry(std::in_place_index<kIndex>)
                                  : EmptyEntry<kIndex + 1>(kind);
  }
}

}  // namespace

const char* KindOf(const Entry& entry) { return kKinds[entry.index()]; }

const char* EndCauseName(EndCause cause) {
  return NamesOf(cause).at(static_cast<size_t>(cause));
}

std::optional<EndCause> EndCauseNamed(std::string_view name) {
  const auto names = NamesOf(EndCause());
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<EndCause>(found - names.begin());
}

StoredFact EncodeFact(const Entry& entry) {
  return {KindOf(entry),
          std::visit([](const auto& fact) { return Encoder::Encode(fact); },
                     entry)};
}

Entry DecodeFact(std::string_view kind, const Json& body) {
  Entry entry = EmptyEntry(kind);
  std::visit([&](auto& fact) { Decoder::Decode(body, fact); }, entry);
  return entry;
}

}  // namespace tune::internal
