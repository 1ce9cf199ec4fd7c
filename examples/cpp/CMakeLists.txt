cmake_minimum_required(VERSION 3.25)
project(practise LANGUAGES C CXX)

find_package(etude 0.1 REQUIRED)

add_executable(practise practise.cpp)
target_link_libraries(practise PRIVATE etude::etude)
