# Firmware around the export in EXPORT. It links by the C driver, with no start-up files and no
# stubs of system calls, so any use of the heap or of libstdc++ is an undefined symbol.
cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C CXX)
add_subdirectory(${EXPORT} export)
add_executable(firmware firmware.c)
set_target_properties(firmware PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES m)
target_link_libraries(firmware PRIVATE etude_controller)
target_link_options(firmware PRIVATE -nostartfiles -T ${CMAKE_CURRENT_SOURCE_DIR}/board.ld)
