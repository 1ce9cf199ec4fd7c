# One libFuzzer program for each reader of input. The folder of its name holds its seeds.
add_custom_target(fuzzers)

function(etude_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/etude/ OUTPUT_VARIABLE readers)
  add_executable(fuzz_${name} ${name}.cpp ${readers})
  target_link_libraries(fuzz_${name} PRIVATE etude_problem nlohmann_json::nlohmann_json)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

# Naming the readers' own files spares the fuzzers a build of the solver.
etude_fuzzer(expression)
etude_fuzzer(csv)
etude_fuzzer(json_lines plant/plant.cpp plant/protocol.cpp control/query_line.cpp)
