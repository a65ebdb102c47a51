#include "rpc/cluster.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <memory>
#include <random>

#include "base/field.h"
#include "base/random.h"
#include "base/text.h"

namespace tune::internal {
namespace {

using OwnedBio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using OwnedKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

template <typename F>
std::string AsPem(F write) {
  const OwnedBio bio(BIO_new(BIO_s_mem()), BIO_free);
  if (write(bio.get()) != 1)
    throw Error("OpenSSL cannot write the cluster's credentials");
  char* text = nullptr;
  const auto size =
      BIO_ctrl(bio.get(), BIO_CTRL_INFO, 0, static_cast<void*>(&text));
  return {text, static_cast<size_t>(size)};
}

OwnedCertificate SelfSigned(EVP_PKEY* key) {
  constexpr int kCentury = 36500;
  OwnedCertificate certificate(X509_new(), X509_free);
  X509* x = certificate.get();
  ASN1_INTEGER_set(X509_get_serialNumber(x), 1);
  // Valid from long ago, so that no node's clock can be too far behind.
  ASN1_TIME_set(X509_getm_notBefore(x), 0);
  X509_time_adj_ex(X509_getm_notAfter(x), kCentury, 0, nullptr);
  X509_NAME_add_entry_by_txt(
      X509_get_subject_name(x), "CN", MBSTRING_ASC,
      reinterpret_cast<const unsigned char*>(kClusterName), -1, -1, 0);
  X509_set_issuer_name(x, X509_get_subject_name(x));
  if (key == nullptr || X509_set_pubkey(x, key) != 1 ||
      X509_sign(x, key, EVP_sha256()) == 0) {
    throw Error("OpenSSL cannot make the cluster's credentials");
  }
  return certificate;
}

bool KeyFitsCertificate(const Cluster& cluster) {
  const OwnedBio key_text(BIO_new_mem_buf(cluster.private_key.c_str(), -1),
                          BIO_free);
  const OwnedBio text(BIO_new_mem_buf(cluster.certificate.c_str(), -1),
                      BIO_free);
  std::string no_password;
  const OwnedKey key(PEM_read_bio_PrivateKey(key_text.get(), nullptr, nullptr,
                                             no_password.data()),
                     EVP_PKEY_free);
  const OwnedCertificate certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  return key && certificate &&
         X509_check_private_key(certificate.get(), key.get()) == 1;
}

void CheckAddress(const Cluster& cluster) {
  const std::string host = cluster.host();
  if (host.empty() || host.find_first_of("/ ") != std::string::npos ||
      cluster.port() == 0 ||
      (host.find(':') != std::string::npos && !host.starts_with('['))) {
    throw InputError(
        "the address is " + Quote(cluster.address) +
        R"(; expected HOST:PORT, such as "10.0.0.5:7300", with a port from 1 to 65535)");
  }
}

}  // namespace

std::string Cluster::host() const {
  return address.substr(0, address.rfind(':'));
}

int Cluster::port() const {
  const size_t colon = address.rfind(':');
  const auto number = colon == std::string::npos
                          ? std::nullopt
                          : ParseNumber(address.substr(colon + 1));
  return number && number->is_number_integer() && *number > 0 &&
                 *number <= 65535
             ? number->get<int>()
             : 0;
}

Cluster Cluster::Create(const std::string& address) {
  Cluster cluster{.address = address};
  CheckAddress(cluster);
  const OwnedKey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                     EVP_PKEY_free);
  const OwnedCertificate certificate = SelfSigned(key.get());
  cluster.certificate = AsPem(
      [&](BIO* bio) { return PEM_write_bio_X509(bio, certificate.get()); });
  cluster.private_key = AsPem([&](BIO* bio) {
    return PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0,
                                    nullptr, nullptr);
  });
  return cluster;
}

Cluster Cluster::Read(const Path& file) {
  try {
    constexpr size_t kLongest = 1 << 20;
    const std::string text = ReadFile(file, kLongest);
    // The parser's own message would quote the file.
    const Json json =
        NestsTooDeep(text) ? Json() : Json::parse(text, nullptr, false);
    if (!json.is_object()) throw InputError("it is no JSON object");
    const Field root(json);
    root.AllowKeys(
        {"address", "timeout_s", "outlive_s", "certificate", "private_key"});
    Cluster cluster{.address = root.Get("address").Name()};
    CheckAddress(cluster);
    if (const auto timeout = root.Find("timeout_s"))
      cluster.timeout_s = timeout->Seconds(1, 86400);
    if (const auto outlive = root.Find("outlive_s"))
      cluster.outlive_s = outlive->Seconds(0, kLongestOutliveS);
    cluster.certificate = FormatValue(json.value("certificate", Json()));
    cluster.private_key = FormatValue(json.value("private_key", Json()));
    if (!KeyFitsCertificate(cluster))
      throw InputError("its credentials are missing or damaged");
    return cluster;
  } catch (const Error& error) {
    throw InputError(fmt::format(
        "cannot use the cluster file {}: {}. `tunectl cluster init` makes one",
        file.string(), error.what()));
  }
}

void Cluster::Write(const Path& file) const {
  const Fd fd(
      open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd && errno == EEXIST) {
    throw InputError(
        file.string() +
        " exists, and workers may depend on it; remove it first to replace it");
  }
  if (!fd) throw InputError(SystemError("write", file).what());
  WriteAll(fd.get(), Serialize(2) + '\n', file);
}

std::string Cluster::Serialize(int indent) const {
  Json json = {{"address", address},
               {"timeout_s", timeout_s},
               {"certificate", certificate},
               {"private_key", private_key}};
  if (outlive_s > 0) json["outlive_s"] = outlive_s;
  return Dump(json, indent);
}

double HeartbeatFor(double timeout_s) { return std::min(1.0, timeout_s / 10); }

int64_t NumberFor(const std::string& token) {
  return static_cast<int64_t>(DeriveSeed(0, token) >> 11);
}

std::string RandomToken() {
  std::random_device source("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(),
                     source());
}

}  // namespace tune::internal
