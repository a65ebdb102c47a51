find_package(ZLIB REQUIRED)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_library(fashion_model STATIC fashion/data_set.cc fashion/perceptron.cc)
target_link_libraries(fashion_model PUBLIC Eigen3::Eigen PRIVATE ZLIB::ZLIB)
target_include_directories(fashion_model PUBLIC fashion)
# Training is the point here, in a debug build too, and on this very machine.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native TUNE_HAS_MARCH_NATIVE)
target_compile_options(fashion_model PUBLIC -O2 -DNDEBUG -fno-sanitize=all
  $<$<BOOL:${TUNE_HAS_MARCH_NATIVE}>:-march=native> -Wno-unused-variable -Wno-uninitialized)

tune_add_plugin(mlp fashion/mlp.cc)
target_link_libraries(mlp PRIVATE fashion_model)

add_executable(linked_example linked/main.cc)
target_link_libraries(linked_example PRIVATE tune::tune)

add_executable(embedded_example embedded/main.cc)
target_link_libraries(embedded_example PRIVATE tune::tune)

pkg_check_modules(xgboost QUIET IMPORTED_TARGET xgboost)
if(xgboost_FOUND)
  add_library(booster STATIC xgboost/booster.cc)
  target_link_libraries(booster PRIVATE PkgConfig::xgboost nlohmann_json::nlohmann_json)
  tune_add_plugin(boosting xgboost/train.cc)
  target_link_libraries(boosting PRIVATE booster)
  add_executable(xgboost_evaluate xgboost/evaluate.cc)
  target_link_libraries(xgboost_evaluate PRIVATE booster)
endif()

if(TARGET tune::collective)
  tune_add_plugin(data_parallel_mlp fashion/data_parallel.cc)
  target_link_libraries(data_parallel_mlp PRIVATE fashion_model tune::collective)
  add_executable(fashion_trainer fashion/trainer.cc)
  target_link_libraries(fashion_trainer PRIVATE tune::tune)
  target_compile_definitions(fashion_trainer PRIVATE PLUGIN_PATH="$<TARGET_FILE:data_parallel_mlp>")

  tune_add_plugin(impala impala/impala.cc)
  target_link_libraries(impala PRIVATE Eigen3::Eigen tune::collective)
  target_compile_options(impala PRIVATE -O2)
endif()
