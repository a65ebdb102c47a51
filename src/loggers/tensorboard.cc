// The few messages are encoded by hand. Generated classes would need a copy of
// TensorBoard's schema, whose names clash in a program that links TensorFlow.
#include "loggers/tensorboard.h"

#include <array>
#include <bit>

#include "base/text.h"
#include "files/layout.h"
#include "loggers/scalars.h"

namespace tune::internal {
namespace {

// CRC-32C, masked as the TFRecord format asks.
uint32_t MaskedChecksum(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit)
        crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78);
      table[byte] = crc;
    }
    return table;
  }();
  uint32_t crc = UINT32_MAX;
  for (const unsigned char byte : bytes)
    crc = kTable[(crc ^ byte) & 0xFF] ^ (crc >> 8);
  return std::rotr(~crc, 15) + 0xA282EAD8;
}

template <typename Unsigned>
void AppendLittleEndian(Unsigned value, std::string& out) {
  for (size_t i = 0; i < sizeof value; ++i, value >>= 8)
    out.push_back(static_cast<char>(value));
}

// A protocol buffer. Each method appends the field with the given number.
class ProtoWriter {
 public:
  ProtoWriter& Integer(int field, uint64_t value) {
    Varint(field << 3);
    Varint(value);
    return *this;
  }
  ProtoWriter& Double(int field, double value) {
    Varint(field << 3 | 1);
    AppendLittleEndian(std::bit_cast<uint64_t>(value), bytes_);
    return *this;
  }
  ProtoWriter& Float(int field, float value) {
    Varint(field << 3 | 5);
    AppendLittleEndian(std::bit_cast<uint32_t>(value), bytes_);
    return *this;
  }
  ProtoWriter& Text(int field, std::string_view value) {
    Varint(field << 3 | 2);
    Varint(value.size());
    bytes_.append(value);
    return *this;
  }
  ProtoWriter& Message(int field, const ProtoWriter& value) {
    return Text(field, value.bytes_);
  }
  ProtoWriter& Clear() {
    bytes_.clear();
    return *this;
  }

  void AppendAsRecord(std::string& out) const {
    const size_t start = out.size();
    AppendLittleEndian(uint64_t{bytes_.size()}, out);
    AppendLittleEndian(MaskedChecksum({&out[start], out.size() - start}), out);
    out.append(bytes_);
    AppendLittleEndian(MaskedChecksum(bytes_), out);
  }

 private:
  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      bytes_.push_back(static_cast<char>(value | 0x80));
    bytes_.push_back(static_cast<char>(value));
  }

  std::string bytes_;
};

// Field numbers, as MESSAGE FIELD.
enum TensorBoardField {
  kEventWallTime = 1,
  kEventStep = 2,
  kEventFileVersion = 3,
  kEventSummary = 5,
  kSummaryValue = 1,
  kValueTag = 1,
  kValueSimpleValue = 2,
  kValueMetadata = 9,
  kMetadataPluginData = 1,
  kPluginDataName = 1,
  kPluginDataContent = 2,
  kHParamsSessionStart = 3,
  kSessionStartHParams = 1,
  kSessionStartTime = 5,
  kMapEntryKey = 1,
  kMapEntryValue = 2,
  kHParamNumber = 2,
  kHParamString = 3,
  kHParamBool = 4,
};

ProtoWriter HParamOf(const Json& value) {
  if (value.is_number())
    return ProtoWriter().Double(kHParamNumber, value.get<double>());
  if (value.is_boolean())
    return ProtoWriter().Integer(kHParamBool, value.get<bool>() ? 1 : 0);
  return ProtoWriter().Text(kHParamString, FormatValue(value));
}

ProtoWriter HParamsSummary(const Json& config, double time) {
  ProtoWriter session;
  for (const auto& [name, value] : Flatten(config)) {
    session.Message(kSessionStartHParams,
                    ProtoWriter()
                        .Text(kMapEntryKey, name)
                        .Message(kMapEntryValue, HParamOf(*value)));
  }
  session.Double(kSessionStartTime, time);
  ProtoWriter plugin;
  plugin.Text(kPluginDataName, "hparams")
      .Message(kPluginDataContent,
               ProtoWriter().Message(kHParamsSessionStart, session));
  ProtoWriter value;
  value.Text(kValueTag, "_hparams_/session_start_info")
      .Message(kValueMetadata,
               ProtoWriter().Message(kMetadataPluginData, plugin));
  return ProtoWriter().Message(kSummaryValue, value);
}

// Writes one trial's results as a TensorBoard event file, with its config for
// the HParams plug-in.
class TensorBoardFormat : public HistoryFormat {
 public:
  std::string FileName() const override {
    return "events.out.tfevents.0" + std::string(kEventsSuffix);
  }

  bool Learn(const Json& row) override {
    if (first_config_.is_null()) {
      first_config_ = row["config"];
      first_time_ = row["timestamp"];
    }
    return false;
  }

  void EncodeHeader(std::string& out) override {
    NewEvent(first_time_)
        .Text(kEventFileVersion, "brain.Event:2")
        .AppendAsRecord(out);
    NewEvent(first_time_)
        .Message(kEventSummary, HParamsSummary(first_config_, first_time_))
        .AppendAsRecord(out);
  }

  void Encode(const Json& row, std::string& out) override {
    if (row["iterations_since_restore"] == 1)
      config_changed_ = row["config"] != first_config_;
    summary_.Clear();
    ForEachScalar(row, config_changed_,
                  [this](const std::string& key, const Json& number) {
                    value_.Clear()
                        .Text(kValueTag, key)
                        .Float(kValueSimpleValue, number.get<float>());
                    summary_.Message(kSummaryValue, value_);
                  });
    NewEvent(row["timestamp"])
        .Integer(kEventStep, row["sequence"])
        .Message(kEventSummary, summary_)
        .AppendAsRecord(out);
  }

 private:
  ProtoWriter& NewEvent(double time) {
    return event_.Clear().Double(kEventWallTime, time);
  }

  Json first_config_;
  double first_time_ = 0;
  bool config_changed_ = false;
  // Kept, so that a row allocates nothing.
  ProtoWriter event_;
  ProtoWriter summary_;
  ProtoWriter value_;
};

}  // namespace

std::unique_ptr<HistoryFormat> MakeTensorBoardFormat() {
  return std::make_unique<TensorBoardFormat>();
}

}  // namespace tune::internal
