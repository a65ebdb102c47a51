# The libraries that tune::tune needs, each with its oldest supported version. An installed
# package reads this too. What is absent or too old is listed in tune_missing.
set(tune_missing "")

# The version is compared here, as some packages accept no request for an older one.
macro(tune_find_package name minimum)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND OR "${${name}_VERSION}" VERSION_LESS ${minimum})
    list(APPEND tune_missing "${name} >= ${minimum}")
  endif()
endmacro()

macro(tune_find_module name minimum)
  if(PkgConfig_FOUND)
    pkg_check_modules(tune_${name} QUIET IMPORTED_TARGET ${name}>=${minimum})
  endif()
  if(NOT tune_${name}_FOUND)
    list(APPEND tune_missing "${name} >= ${minimum}")
  endif()
endmacro()

find_package(Threads QUIET)
find_package(PkgConfig QUIET)
if(NOT PkgConfig_FOUND)
  list(APPEND tune_missing pkg-config)
endif()
tune_find_package(nlohmann_json 3.11 CONFIG)
tune_find_package(absl 20220623 CONFIG)
tune_find_package(fmt 9 CONFIG)
tune_find_package(spdlog 1.10 CONFIG)
tune_find_package(Eigen3 3.4 CONFIG)
tune_find_module(sqlite3 3.38)
find_package(OpenSSL 3.0 QUIET)
if(NOT OpenSSL_FOUND)
  list(APPEND tune_missing "OpenSSL >= 3.0")
endif()
tune_find_module(protobuf 3.21)
tune_find_module(re2 0) # Its pkg-config file long gave no version.
tune_find_module(muparser 2.3)
tune_find_module(libxxhash 0.8)
tune_find_module(pugixml 1.10)
tune_find_module(yaml-cpp 0.7)

# By its files: pkg-config takes 20 s over gRPC's list of Abseil's parts, and
# gRPC's own package would bring a Protobuf target into the user's project.
find_path(TUNE_GRPC_HEADERS grpcpp/grpcpp.h)
find_library(TUNE_GRPCPP_LIBRARY grpc++)
find_library(TUNE_GRPC_LIBRARY grpc)
find_library(TUNE_GPR_LIBRARY gpr)
file(REAL_PATH "${TUNE_GRPCPP_LIBRARY}" tune_grpc_file)
if(NOT (TUNE_GRPC_HEADERS AND TUNE_GRPCPP_LIBRARY AND TUNE_GRPC_LIBRARY AND TUNE_GPR_LIBRARY)
   OR (tune_grpc_file MATCHES "\\.so\\.([0-9.]+)$" AND CMAKE_MATCH_1 VERSION_LESS 1.51))
  list(APPEND tune_missing "grpc++ >= 1.51")
elseif(absl_FOUND AND NOT TARGET tune::found_grpc)
  add_library(tune::found_grpc INTERFACE IMPORTED)
  target_include_directories(tune::found_grpc INTERFACE ${TUNE_GRPC_HEADERS})
  target_link_libraries(tune::found_grpc INTERFACE
    ${TUNE_GRPCPP_LIBRARY} ${TUNE_GRPC_LIBRARY} ${TUNE_GPR_LIBRARY} absl::cord absl::synchronization)
  # The headers of a newer gRPC use Abseil's log.
  if(TARGET absl::log)
    target_link_libraries(tune::found_grpc INTERFACE absl::check absl::log absl::log_globals)
  endif()
endif()
