# The core and the workers' attempts on fake time, for the tests and the benchmarks.
file(GLOB simulator_sources CONFIGURE_DEPENDS *.cc)
add_library(tune_simulator STATIC ${simulator_sources})
target_include_directories(tune_simulator PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tune_simulator PUBLIC tune_core tune_schedule tune_search tune_worker)
