find_package(GTest CONFIG REQUIRED)

# tune_test(FOLDER LIBRARIES...) makes FOLDER_test from all of tests/FOLDER.
function(tune_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  tune_program(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE .)
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock_main)
  target_compile_definitions(${folder}_test PRIVATE TUNE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
endfunction()

tune_test(json tune_json)
tune_test(space tune_space)
tune_test(gp tune_gp)
tune_test(search tune_search)
tune_test(base tune_base)
tune_test(placement tune_placement)

# The core on fake time, with fake workers.
file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/lib/*.cc)
add_library(tune_simulator STATIC ${simulator_sources})
target_include_directories(tune_simulator PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tune_simulator PUBLIC tune_core tune_schedule tune_search)
tune_test(core tune_simulator)
tune_test(schedule tune_simulator)
tune_test(simulator tune_simulator)
