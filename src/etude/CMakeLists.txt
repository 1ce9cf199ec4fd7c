etude_exported_folder(math)
etude_exported_folder(solve etude_math)
etude_exported_folder(integrate etude_solve)
etude_exported_folder(estimate etude_integrate)
etude_exported_folder(realtime etude_estimate)

etude_folder(base PUBLIC Eigen3::Eigen fmt::fmt PRIVATE TBB::tbb SQLite::SQLite3)

etude_folder(fit PUBLIC etude_base)

etude_folder(trajectory PUBLIC etude_base etude_math
                        PRIVATE FastFloat::fast_float PkgConfig::udunits)
include(${PROJECT_SOURCE_DIR}/cmake/units.cmake)

etude_folder(problem PUBLIC etude_trajectory
                     PRIVATE tomlplusplus::tomlplusplus urdfdom::urdfdom_model
                             console_bridge::console_bridge tinyxml2::tinyxml2)

etude_folder(compile PUBLIC etude_problem etude_integrate PRIVATE asmjit::asmjit PkgConfig::sleef)
target_link_options(etude_compile INTERFACE LINKER:--exclude-libs,libasmjit.a)
set(root ${PROJECT_SOURCE_DIR}/src)
get_property(exported GLOBAL PROPERTY etude_exported_folders)
list(TRANSFORM exported APPEND /*pp)
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${root} ${exported})
list(TRANSFORM embedded PREPEND ${root}/ OUTPUT_VARIABLE embed_inputs)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DFILES=${embedded}" -DOUTPUT=embedded.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embed_inputs} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)
target_sources(etude_compile PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

etude_folder(plan PUBLIC etude_compile etude_realtime TBB::tbb)

etude_folder(plant PUBLIC etude_plan PRIVATE nlohmann_json::nlohmann_json)

etude_folder(experience PUBLIC etude_plant
                        PRIVATE SQLite::SQLite3 PkgConfig::xxhash nanoflann::nanoflann)

etude_folder(learn PUBLIC etude_experience etude_fit)

etude_folder(ehgo PUBLIC etude_experience etude_fit)

etude_folder(design PUBLIC etude_plant)

etude_folder(practice PUBLIC etude_learn etude_ehgo etude_design)

etude_folder(imitate PUBLIC etude_plan etude_fit)

etude_folder(control PUBLIC etude_practice PRIVATE nlohmann_json::nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/export_kit.cmake)

etude_folder(commands PUBLIC etude_imitate etude_control)

etude_folder(report PUBLIC etude_commands PRIVATE nlohmann_json::nlohmann_json)
# It does no heavy work, and as one unit it instantiates the JSON library only once.
target_compile_options(etude_report PRIVATE -O1)
set_target_properties(etude_report PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
include(${PROJECT_SOURCE_DIR}/cmake/report_page.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(etude ${cli_sources})
target_compile_definitions(etude PRIVATE ETUDE_VERSION="${PROJECT_VERSION}")
target_compile_options(etude PRIVATE -O1)  # it does no heavy work, and so compiles sooner
target_link_libraries(etude PRIVATE etude_report CLI11::CLI11 nlohmann_json::nlohmann_json)
