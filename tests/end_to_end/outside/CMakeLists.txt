# A user's project. test_install.py puts its sources beside it.
cmake_minimum_required(VERSION 3.25)
project(outside CXX)

find_package(tunectl REQUIRED)
tune_add_plugin(mine plugin.cc)
add_executable(program main.cc)
target_link_libraries(program PRIVATE tune::tune)
tune_add_plugin(ranks ranks.cc)
target_link_libraries(ranks PRIVATE tune::collective)
