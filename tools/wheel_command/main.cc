// The `tunectl` that the wheel puts on the PATH. It finds the real program
// inside the installed package, and becomes it. A Python script would start
// slowly, and Python and shells both change the environment that trials get.
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

namespace {

// From the folder of scripts: with a prefix, then pip's --home and --target.
constexpr const char* kPlaces =
    "/../{lib*/py*/*-packages,lib/python,.}/tunectl/_dist/bin/tunectl";

// Several Pythons may share a prefix. The last to install the wheel wrote this
// program too, so its copy is the one meant.
const char* LastInstalled(const glob_t& found) {
  const char* last = nullptr;
  time_t last_time = 0;
  for (size_t i = 0; i < found.gl_pathc; ++i) {
    struct stat file {};
    if (stat(found.gl_pathv[i], &file) == 0 && file.st_ctime >= last_time) {
      last = found.gl_pathv[i];
      last_time = file.st_ctime;
    }
  }
  return last;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0) {
    std::perror("tunectl: /proc/self/exe");
    return 127;
  }
  // The folder's name is escaped, as it is no pattern.
  std::array<char, 2 * PATH_MAX + 128> pattern{};
  char* end = pattern.data();
  const char* folder_end = std::strrchr(self.data(), '/');
  for (const char* letter = self.data(); letter < folder_end; ++letter) {
    if (std::strchr("\\*?[]{},", *letter) != nullptr) *end++ = '\\';
    *end++ = *letter;
  }
  std::memcpy(end, kPlaces, std::strlen(kPlaces) + 1);

  glob_t found{};
  glob(pattern.data(), GLOB_BRACE, nullptr, &found);
  const char* program = LastInstalled(found);
  if (program == nullptr) {
    std::fprintf(
        stderr,
        "tunectl: the package tunectl-hpo is not installed beside %s. "
        "Install it again, or link to this program and do not copy it.\n",
        self.data());
    return 127;
  }
  execv(program, argv);
  std::perror(program);
  return 126;
}
