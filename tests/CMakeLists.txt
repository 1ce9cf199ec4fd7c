find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One program for each folder of tests, linked to the library of the same name and to `ARGN`.
function(etude_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(test_${name} ${sources})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(test_${name} PRIVATE ETUDE_ROOT="${PROJECT_SOURCE_DIR}")
  target_compile_options(test_${name} PRIVATE -O1)
  target_link_libraries(test_${name} PRIVATE etude_${name} ${ARGN} GTest::gmock_main rapidcheck)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()
etude_tests(base)
