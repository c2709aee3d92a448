cmake_minimum_required(VERSION 3.25)
project(hone VERSION 0.1.0 LANGUAGES CXX)

option(HONE_WINDOWS "Build the SFML windows; turn off for a server" ON)
option(HONE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HONE_EXAMPLES "Build the examples here, and not against an installed Hone" OFF)
option(HONE_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(HoneTargets)

add_subdirectory(core)
add_subdirectory(envs)
add_subdirectory(agents)
add_subdirectory(viz)
add_subdirectory(cli)

if(HONE_EXAMPLES)
  add_subdirectory(examples)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(HoneInstall)
endif()

if(HONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
