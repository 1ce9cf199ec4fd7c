# plotly.js comes from its makers' Python package, unless ETUDE_PLOTLY_JS names another copy.
if(Python_FOUND)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('plotly').submodule_search_locations[0])"
    OUTPUT_VARIABLE plotly_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_file(ETUDE_PLOTLY_JS plotly.min.js HINTS ${plotly_package}/package_data NO_DEFAULT_PATH)
if(NOT ETUDE_PLOTLY_JS)
  message(FATAL_ERROR "Reports need plotly.js: `pip install plotly`, or set ETUDE_PLOTLY_JS")
endif()

set(page ${PROJECT_SOURCE_DIR}/src/etude/report/page)
target_compile_definitions(
  etude_report PRIVATE ETUDE_PLOTLY_JS="${ETUDE_PLOTLY_JS}" ETUDE_PAGE_JS="${page}.js"
                       ETUDE_PAGE_CSS="${page}.css")
set_source_files_properties(${page}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            OBJECT_DEPENDS "${ETUDE_PLOTLY_JS};${page}.js;${page}.css")
