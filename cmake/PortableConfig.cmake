# The self-contained archive's tunectlConfig.cmake. A static library suits only the compiler and
# the libraries that built it, so the project compiles what it links from the archive's source.
include(CMakeFindDependencyMacro)
find_dependency(nlohmann_json CONFIG)

if(NOT TARGET tune::trainable)
  get_filename_component(tune_source "${CMAKE_CURRENT_LIST_DIR}/../../../share/tunectl/source" ABSOLUTE)
  set(TUNE_CHART_JS "${tune_source}/chart.min.js")
  add_subdirectory("${tune_source}" "${CMAKE_BINARY_DIR}/tunectl-build")
endif()
