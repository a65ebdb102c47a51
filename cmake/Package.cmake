# `cpack` in the build folder makes a .deb and a .tar.gz.
install(FILES deploy/tunectl-worker.service DESTINATION lib/systemd/system)
install(FILES deploy/Containerfile deploy/role.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples/python examples/shell examples/unchanged
  DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples USE_SOURCE_PERMISSIONS
  PATTERN results EXCLUDE PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Hyperparameter tuning on one machine or a cluster")
set(CPACK_PACKAGE_CONTACT "The tunectl project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The command line, the worker daemon and the C++ libraries.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded at run time, so no tool can see that it is needed, or in which version.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= ${tune_libcurl_VERSION})")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, nlohmann-json3-dev, python3")
# For programs that link tune::tune.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pkg-config, libabsl-dev, libeigen3-dev, libfmt-dev, \
libgrpc++-dev, libmuparser-dev, libprotobuf-dev, libre2-dev, libsqlite3-dev, libssl-dev, \
libpugixml-dev, libspdlog-dev, libxxhash-dev, libyaml-cpp-dev")
include(CPack)
