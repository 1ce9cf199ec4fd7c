#include "etude/compile/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include "etude/base/error.hpp"
#include "etude/base/files.hpp"
#include "etude/compile/embedded.hpp"
#include "etude/compile/toolchain.hpp"

namespace etude {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_size = 32;
constexpr std::size_t largest_library = 1024 * megabyte;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path cache_location() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing here sets them
  for (const auto& [variable, below] :
       {std::pair{"ETUDE_CACHE", ""}, {"XDG_CACHE_HOME", "etude"}, {"HOME", ".cache/etude"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::absolute(value) / below;
  }
  // NOLINTEND(concurrency-mt-unsafe)
  return fs::temp_directory_path() / fmt::format("etude-{}", geteuid());
}

[[noreturn]] void refuse_cache(const fs::path& folder, const std::string& cause) {
  throw Error(fmt::format(
      "{}: cannot keep compiled models here: {}. Set ETUDE_CACHE to a folder of your own.",
      folder.string(), cause));
}

/// What is loaded from the cache runs, so nobody else may be able to write there.
fs::path cache_folder() {
  fs::path folder = cache_location();
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) refuse_cache(folder, error.message());
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & S_IWOTH) != 0 ||
      ((status.st_mode & S_IWGRP) != 0 && status.st_gid != getegid())) {
    refuse_cache(folder, "other users can write to it");
  }
  return folder;
}

/// An entry is a shared library followed by its digest: loading a damaged one could crash.
bool is_sound(const fs::path& entry) {
  if (!fs::is_regular_file(entry)) return false;
  const std::string bytes = read_file(entry, largest_library);
  return bytes.size() > digest_size &&
         bytes.ends_with(digest(std::string_view(bytes).substr(0, bytes.size() - digest_size)));
}

class ScratchFolder {
 public:
  explicit ScratchFolder(const fs::path& parent) : name_(parent / "build-XXXXXX") {
    if (mkdtemp(name_.data()) == nullptr)
      refuse_cache(parent, std::generic_category().message(errno));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(name_, ignored);
  }
  [[nodiscard]] fs::path path() const { return name_; }

 private:
  std::string name_;
};

void build_entry(const fs::path& entry, const GeneratedCode& source) {
  const ScratchFolder scratch(entry.parent_path());
  const std::string bytes = read_file(compile_library(source, scratch.path()), largest_library);
  write_file(entry, bytes + digest(bytes));
}

}  // namespace

const void* load_library(std::string_view fingerprint,
                         const std::function<GeneratedCode()>& generate) {
  const std::string key =
      digest(fmt::format("{}{}{}", generator_hash(), toolchain_identity(), digest(fingerprint)));
  static std::mutex mutex;
  static std::map<std::string, const void*> loaded;
  const std::scoped_lock lock(mutex);
  const void*& table = loaded[key];
  if (table != nullptr) return table;

  const fs::path entry = cache_folder() / (key + ".so");
  if (!is_sound(entry)) build_entry(entry, generate());
  void* library = dlopen(entry.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) table = dlsym(library, exported_symbol);
  if (table == nullptr)
    refuse_cache(entry.parent_path(), dlerror());  // NOLINT(concurrency-mt-unsafe)
  return table;
}

}  // namespace etude
