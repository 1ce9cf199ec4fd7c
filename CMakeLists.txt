cmake_minimum_required(VERSION 3.25)
project(etude VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(ETUDE_TESTS "Build the tests and benchmarks" OFF)
option(ETUDE_FUZZ "Build the fuzzers, which needs Clang" OFF)
option(ETUDE_PYTHON "Build the Python package" OFF)

include(cmake/dependencies.cmake)
include(cmake/folder.cmake)

add_subdirectory(src/etude)
include(cmake/install.cmake)

if(ETUDE_PYTHON)
  add_subdirectory(python)
endif()

if(ETUDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()

if(ETUDE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
