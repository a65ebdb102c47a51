# What only building the tuner needs. It adds to tune_missing, as Dependencies.cmake does.
tune_find_package(CLI11 2.1 CONFIG)
# Only its headers: the library is loaded when it is first needed.
tune_find_module(libcurl 7.85)
find_program(TUNE_PROTOC protoc)
find_program(TUNE_GRPC_PLUGIN grpc_cpp_plugin)
if(NOT (TUNE_PROTOC AND TUNE_GRPC_PLUGIN))
  list(APPEND tune_missing "protoc with grpc_cpp_plugin")
endif()
find_file(TUNE_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
  DOC "Chart.js 3, as in Debian's libjs-chart.js or npm's chart.js@3")
if(NOT TUNE_CHART_JS)
  list(APPEND tune_missing "Chart.js 3 (set TUNE_CHART_JS to its chart.min.js)")
endif()
