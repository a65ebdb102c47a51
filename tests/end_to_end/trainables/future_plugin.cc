// What a plugin from a later release would say of itself.
#include <cstdio>

extern "C" int tune_plugin_main(int /*argc*/, char** /*argv*/) {
  return std::puts(R"(tune-probe: {"protocol": 99})") < 0 ? 1 : 0;
}
