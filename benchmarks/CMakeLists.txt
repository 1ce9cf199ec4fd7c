# One program for each file: `benchmarks/<name>.cpp` becomes `build/bin/bench_<name>`.
function(etude_benchmark name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_compile_definitions(bench_${name} PRIVATE ETUDE_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(bench_${name} PRIVATE ${ARGN})
  add_dependencies(benchmarks bench_${name})
endfunction()
add_custom_target(benchmarks)
etude_benchmark(unseen_starts etude_practice)
