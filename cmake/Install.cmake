include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tunectl)
install(DIRECTORY include/tune TYPE INCLUDE)
install(EXPORT tunectlTrainable NAMESPACE tune:: DESTINATION ${package_dir})
install(EXPORT tunectlTargets NAMESPACE tune:: DESTINATION ${package_dir})
if(TARGET tune::collective)
  install(EXPORT tunectlCollective NAMESPACE tune:: DESTINATION ${package_dir})
endif()

configure_package_config_file(cmake/tunectlConfig.cmake.in tunectlConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_BINDIR)
# Every release keeps the programs of earlier ones working.
write_basic_package_version_file(tunectlConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/tunectlConfig.cmake
  ${PROJECT_BINARY_DIR}/tunectlConfigVersion.cmake
  cmake/Dependencies.cmake
  cmake/TunePlugin.cmake
  cmake/tools_dir.cc
  DESTINATION ${package_dir})

install(FILES docs/experiment.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/tunectl)
install(FILES python/tunectl/_client.py RENAME tunectl.py
  DESTINATION ${CMAKE_INSTALL_DATADIR}/tunectl)
install(FILES tools/completion/tunectl.bash RENAME tunectl
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES tools/completion/_tunectl DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES LICENSE README.md TYPE DOC)
