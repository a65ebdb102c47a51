file(GLOB cli_sources CONFIGURE_DEPENDS tunectl/*.cc)
tune_program(tunectl ${cli_sources})
target_include_directories(tunectl PRIVATE .)
target_compile_definitions(tunectl PRIVATE TUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tunectl PRIVATE tune_head tune_debug tune_dashboard CLI11::CLI11)
# Fully optimising CLI11 takes long. -O0 would slow the whole program, as the linker may pick
# this file's copies of shared templates.
set_source_files_properties(tunectl/main.cc PROPERTIES COMPILE_OPTIONS -O1 SKIP_UNITY_BUILD_INCLUSION ON)

tune_program(print_schema schema/main.cc)
target_link_libraries(print_schema PRIVATE tune_spec)
set_target_properties(print_schema PROPERTIES EXCLUDE_FROM_ALL ON)

# It must not need libstdc++, so that each plugin brings the one that it was built with.
add_executable(tune-runner runner/main.cc)
target_link_libraries(tune-runner PRIVATE ${CMAKE_DL_LIBS})

add_executable(tune-keeper keeper/main.cc)
if(NOT TUNE_SANITIZERS)
  # It starts for every trial, and in the trial's environment, whose LD_ variables must not reach it.
  target_link_options(tune-keeper PRIVATE -static)
endif()

add_executable(wheel_command wheel_command/main.cc)

add_dependencies(tunectl tune-runner tune-keeper)
add_dependencies(tune_library tune-runner tune-keeper)
install(TARGETS tunectl tune-runner tune-keeper)
