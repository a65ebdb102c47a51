#include "loggers/wandb_login.h"

#include <re2/re2.h>

#include <iomanip>
#include <sstream>
#include <string>

#include "loggers/service_options.h"
#include "os/file.h"
#include "os/user_path.h"

namespace tune::internal {

std::string WandbServer() {
  static const RE2 kSetting(R"((?m)^base_url[ \t]*[=:][ \t]*(\S+))");
  const Path folder =
      VariableOr("WANDB_CONFIG_DIR", VariableOr("HOME") + "/.config/wandb");
  std::string stored;
  RE2::PartialMatch(TryReadFile(folder / "settings").value_or(""), kSetting,
                    &stored);
  return VariableOr("WANDB_BASE_URL", stored);
}

std::string WandbLoginKey(const std::string& server) {
  static const RE2 kHostAndPort("://([^/]+)");
  std::string wanted = "api.wandb.ai";
  if (!server.empty() && !RE2::PartialMatch(server, kHostAndPort, &wanted))
    return "";
  const Path file =
      ExpandHome(VariableOr("NETRC", VariableOr("HOME") + "/.netrc"));
  std::istringstream words(TryReadFile(file).value_or(""));
  std::string machine;
  std::string key;
  for (std::string word, value; words >> word;) {
    if (word.starts_with('#')) {
      std::getline(words, value);
    } else if (word == "default") {
      machine.clear();  // Its password is not meant for this service.
    } else if (word == "machine") {
      words >> std::quoted(machine);
    } else if (word == "login" || word == "account" || word == "password") {
      words >> std::quoted(value);
      if (word == "password" && machine == wanted) key = value;
    }
  }
  return key;
}

}  // namespace tune::internal
