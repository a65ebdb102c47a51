# Each folder of src/ is one static library, made of all its .cc files.

# Without a unity build, one precompiled header keeps each file quick.
if(NOT CMAKE_UNITY_BUILD)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cc CONTENT "")
  add_library(tune_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
  target_link_libraries(tune_precompiled PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
  target_precompile_headers(tune_precompiled PRIVATE
    <algorithm> <filesystem> <functional> <map> <memory> <optional> <set> <variant>
    <fmt/format.h> <nlohmann/json.hpp>)
endif()

# tune_layer(NAME [TRIAL_SIDE | EXPORT SET] [LIBRARIES...]) makes tune_NAME from
# src/NAME. A layer on the trial side is installed with tune::trainable.
function(tune_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg TRIAL_SIDE EXPORT "")
  set(target tune_${name})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  add_library(${target} STATIC ${sources})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/embedded)
  target_link_libraries(${target} PUBLIC ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${target} PROPERTIES EXPORT_NAME internal_${name})
  if(arg_TRIAL_SIDE)
    install(TARGETS ${target} EXPORT tunectlTrainable)
  elseif(arg_EXPORT)
    install(TARGETS ${target} EXPORT ${arg_EXPORT})
  else()
    install(TARGETS ${target} EXPORT tunectlTargets)
    if(NOT CMAKE_UNITY_BUILD)
      target_precompile_headers(${target} REUSE_FROM tune_precompiled)
    endif()
  endif()
endfunction()

# Lets a layer write `#include "NAME.inc"` for the files' text as a string literal.
function(tune_embed name)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} part)
    string(APPEND text "${part}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.inc
    CONTENT "R\"tune_embedded(@text@)tune_embedded\"\n" @ONLY)
endfunction()

# As tune_embed, for a list of {"FILE NAME", "TEXT"} pairs.
function(tune_embed_each name)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} part)
    cmake_path(GET file FILENAME file_name)
    string(APPEND text "{\"${file_name}\", R\"tune_embedded(${part})tune_embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.inc CONTENT "@text@" @ONLY)
endfunction()

# A program of this project's own, which may include the layers' headers.
function(tune_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()
