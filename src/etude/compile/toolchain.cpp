#include "etude/compile/toolchain.hpp"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iterator>
#include <sstream>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#include <gnu/libc-version.h>
#endif

#include "etude/base/process.hpp"
#include "etude/compile/embedded.hpp"

namespace etude {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words compiler_with(const Words& arguments) {
  const char* chosen = std::getenv("CXX");  // NOLINT(concurrency-mt-unsafe): nothing here sets it
  std::istringstream text(chosen != nullptr && *chosen != '\0' ? chosen : "c++");
  Words words(std::istream_iterator<std::string>(text), {});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

std::string run_compiler(const Words& arguments) {
  const Words command = compiler_with(arguments);
  try {
    ProcessResult result = run_process(command);
    if (result.status == 0) return std::move(result.output);
    throw Error(fmt::format("the C++ compiler `{}` failed on a generated model:\n{:.2000}",
                            command[0], result.output));
  } catch (const MissingProgram&) {
    throw Error(fmt::format(
        "Etude compiles each model to native code, but the C++ compiler `{}` was not found. "
        "Install g++ 12 or clang++ 14, or later (on Debian or Ubuntu: apt install g++), or name "
        "yours in the variable CXX.",
        command[0]));
  }
}

std::string processor_features() {
  std::string text = fmt::format("{} {}", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#if defined(__x86_64__)
  for (const unsigned leaf : {1U, 7U, 0x80000001U}) {
    std::array<unsigned, 4> r{};
    __get_cpuid_count(leaf, 0, r.data(), &r[1], &r[2], &r[3]);
    if (leaf == 1) r[1] = 0;  // it numbers the core that happens to run this
    text += fmt::format(" {}", fmt::join(r, " "));
  }
  text += gnu_get_libc_version();
#endif
  return text;
}

bool has_vector_functions() {
#if defined(__x86_64__)
  return strverscmp(gnu_get_libc_version(), "2.35") >= 0;
#else
  return false;
#endif
}

void write_text(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush)) {
    throw Error(
        fmt::format("{}: cannot write the generated code: is the disk full?", path.string()));
  }
}

fs::path compile_unit(const std::string& text, const Words& optimisation, const fs::path& stem) {
  const std::string file = stem.string() + ".cpp";
  write_text(file, text);
  Words arguments{"-std=c++20",
                  "-fPIC",
                  "-fvisibility=hidden",
                  "-fno-exceptions",
                  "-fno-plt",
                  "-fno-asynchronous-unwind-tables",
                  "-fno-math-errno",
                  "-fno-trapping-math",
                  "-ffp-contract=fast",
                  "-pipe",
                  "-w",
                  "-I" + stem.parent_path().string(),
                  "-c",
                  file,
                  "-o",
                  file + ".o"};
#if defined(__x86_64__)
  arguments.emplace_back("-march=native");
#else
  arguments.emplace_back("-mcpu=native");
#endif
  if (has_vector_functions()) arguments.emplace_back("-DETUDE_LIBMVEC");
  arguments.insert(arguments.end(), optimisation.begin(), optimisation.end());
  run_compiler(arguments);
  return file + ".o";
}

/// Deals the formulas out to a few units of about equal size, to be compiled side by side.
Words share_out(const GeneratedCode& source) {
  Words formulas = source.formulas;
  std::ranges::sort(formulas, std::greater{}, &std::string::size);
  std::size_t total = 0;
  for (const std::string& text : formulas) total += text.size();
  const std::size_t most = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  Words units(std::min(total / 50'000 + 1, most), source.preamble);
  for (const std::string& text : formulas)
    *std::ranges::min_element(units, {}, &std::string::size) += text;
  return units;
}

}  // namespace

const std::string& toolchain_identity() {
  static const std::string identity =
      fmt::format("{} {} {}", fmt::join(compiler_with({}), " "), run_compiler({"--version"}),
                  processor_features());
  return identity;
}

fs::path compile_library(const GeneratedCode& source, const fs::path& folder) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.ends_with(".hpp")) write_text(folder / file.path, file.text);
  }
  std::vector<std::future<fs::path>> objects;
  const auto start = [&](const std::string& text, const Words& optimisation) {
    objects.push_back(std::async(std::launch::async, compile_unit, text, optimisation,
                                 folder / std::to_string(objects.size())));
  };
  start(source.tables, {"-O2"});
  for (const std::string& unit : share_out(source))
    start(unit, {"-O1", "-fexpensive-optimizations"});

  fs::path library = folder / "model.so";
  Words arguments{"-shared", "-nostdlib", "-o", library.string()};
  for (auto& object : objects) arguments.push_back(object.get().string());
  if (has_vector_functions()) arguments.emplace_back("-lmvec");
  arguments.insert(arguments.end(), {"-lm", "-lc", "-lgcc"});
  run_compiler(arguments);
  return library;
}

}  // namespace etude
