set(generated wire.pb.cc wire.pb.h wire.grpc.pb.cc wire.grpc.pb.h
  steering.pb.cc steering.pb.h steering.grpc.pb.cc steering.grpc.pb.h)
add_custom_command(OUTPUT ${generated}
  COMMAND ${TUNE_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${TUNE_GRPC_PLUGIN} wire.proto steering.proto
  DEPENDS wire.proto steering.proto)
add_custom_target(tune_generated DEPENDS ${generated})

add_library(tune_wire STATIC wire.pb.cc wire.grpc.pb.cc steering.pb.cc steering.grpc.pb.cc)
# Generated files give their private names alike.
set_source_files_properties(steering.pb.cc steering.grpc.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(tune_wire tune_generated)
target_include_directories(tune_wire SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(tune_wire PUBLIC tune::found_grpc PkgConfig::tune_protobuf)
set_target_properties(tune_wire PROPERTIES EXPORT_NAME internal_wire)
install(TARGETS tune_wire EXPORT tunectlTargets)
