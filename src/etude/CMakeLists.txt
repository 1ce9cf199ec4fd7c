etude_folder(solve)
target_compile_options(etude_solve PRIVATE -fno-exceptions -fno-trapping-math -fopenmp-simd)

etude_folder(realtime PUBLIC etude_solve)
target_compile_options(etude_realtime PRIVATE -fno-exceptions)

etude_folder(base PUBLIC Eigen3::Eigen fmt::fmt PRIVATE TBB::tbb)

etude_folder(trajectory PUBLIC etude_base etude_realtime PRIVATE FastFloat::fast_float)

etude_folder(problem PUBLIC etude_trajectory PRIVATE tomlplusplus::tomlplusplus)

etude_folder(compile PUBLIC etude_problem etude_solve
                     PRIVATE casadi::casadi PkgConfig::xxhash ${CMAKE_DL_LIBS})

etude_folder(plan PUBLIC etude_compile etude_realtime TBB::tbb)

etude_folder(practice PUBLIC etude_plan PRIVATE SQLite::SQLite3 PkgConfig::xxhash)

etude_folder(imitate PUBLIC etude_plan)
