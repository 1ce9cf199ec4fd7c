# Run as a script: writes OUTPUT, which holds the text of FILES, and a hash of GENERATOR's files.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${ROOT}/${path} text)
  string(APPEND entries "{\"${path}\", R\"etude_file(${text})etude_file\"},\n")
endforeach()
set(hashes "")
foreach(path IN LISTS GENERATOR)
  file(SHA256 ${ROOT}/${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} "#include \"etude/compile/embedded.hpp\"
namespace etude {
std::span<const EmbeddedFile> embedded_files() {
  static constexpr EmbeddedFile files[] = {\n${entries}};
  return files;
}
std::string_view generator_hash() { return \"${hash}\"; }
}
")
