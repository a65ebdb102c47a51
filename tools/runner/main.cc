// tune-runner PLUGIN MODE [NAME]: the process in which a plugin's code runs.
#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs(
        "tune-runner hosts a plugin's trials. `tunectl run` starts it.\n",
        stderr);
    return 2;
  }
  // Global, as frameworks that load further libraries expect.
  void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (plugin == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  using Entry = int (*)(int, char**);
  const auto entry = reinterpret_cast<Entry>(dlsym(plugin, "tune_plugin_main"));
  if (entry == nullptr) {
    std::fprintf(stderr,
                 "%s is no tunectl plugin: build it with tune_add_plugin\n",
                 argv[1]);
    return 1;
  }
  return entry(argc - 1, argv + 1);
}
