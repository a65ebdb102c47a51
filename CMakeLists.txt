cmake_minimum_required(VERSION 3.25)
project(tunectl VERSION 0.2.0 LANGUAGES C CXX)

option(TUNE_BUILD_TESTS "Build the tests and their trainables" OFF)
option(TUNE_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(NOT PROJECT_IS_TOP_LEVEL)
  # The outer project builds only what it links.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/TunePlugin.cmake)

add_subdirectory(proto)
add_subdirectory(src)
add_subdirectory(tools)
if(TUNE_BUILD_EXAMPLES)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
if(TUNE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
