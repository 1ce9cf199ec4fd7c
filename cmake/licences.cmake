# Installs the licence of each library that a wheel holds, compiled in or grafted by auditwheel.
option(ETUDE_REQUIRE_LICENCES "Fail without a licence text, for a wheel that is passed on" OFF)
set(licence_folder ${SKBUILD_METADATA_DIR}/licenses/bundled)

function(install_licence library path)
  if(NOT EXISTS "${path}")
    set(level WARNING)
    if(ETUDE_REQUIRE_LICENCES)
      set(level FATAL_ERROR)
    endif()
    message(${level} "The licence of ${library} is not at '${path}': do not pass this wheel on")
    return()
  endif()
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION ${licence_folder}/${library})
  # Debian refers to the common licences, and does not repeat them.
  file(READ ${path} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" common "${text}")
  list(REMOVE_DUPLICATES common)
  foreach(other IN LISTS common)
    install_licence(${library} ${other})
  endforeach()
endfunction()

function(debian_licence library package)
  install_licence(${library} /usr/share/doc/${package}/copyright)
endfunction()

function(python_licence library package pattern)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.metadata as m
print(next(file.locate() for file in m.files('${package}') if file.match('${pattern}')))"
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  install_licence(${library} "${path}")
endfunction()

# One line for each library, and one in NOTICE.
debian_licence(asmjit libasmjit-dev)
debian_licence(cli11 libcli11-dev)
debian_licence(console_bridge libconsole-bridge-dev)
debian_licence(eigen libeigen3-dev)
debian_licence(expat libexpat1)
debian_licence(fast_float libfast-float-dev)
debian_licence(fmt libfmt-dev)
debian_licence(nanoflann libnanoflann-dev)
debian_licence(nlohmann_json nlohmann-json3-dev)
debian_licence(sleef libsleef-dev)
debian_licence(sqlite libsqlite3-dev)
debian_licence(tbb libtbb-dev)
debian_licence(tinyxml2 libtinyxml2-dev)
debian_licence(tinyxml libtinyxml-dev)
debian_licence(tomlplusplus libtomlplusplus-dev)
debian_licence(udunits libudunits2-0)
debian_licence(urdfdom liburdfdom-dev)
debian_licence(urdfdom_headers liburdfdom-headers-dev)
debian_licence(xxhash libxxhash-dev)
python_licence(nanobind nanobind licenses/LICENSE)
python_licence(plotly plotly licenses/LICENSE.txt)
python_licence(robin_map nanobind tsl/robin_map.h) # inside nanobind; its licence is its first lines
