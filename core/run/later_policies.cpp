#include "core/run/later_policies.hpp"

#include <hone/core/error.hpp>
#include <hone/core/tensor_file.hpp>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"

namespace hone {
namespace {

namespace fs = std::filesystem;

std::optional<TensorFile> read_if_sound(const fs::path& path) {
  try {
    return TensorFile::read(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// An edited policy was written by another program, which lays the file out in its own way.
bool is_as_hone_wrote_it(const fs::path& policy) {
  const std::optional<TensorFile> stored = read_if_sound(policy);
  const std::vector<std::uint8_t> as_written =
      stored ? stored->bytes() : std::vector<std::uint8_t>();
  return stored && as_chars(std::span(as_written)) == os::read_file(policy, os::memory_bytes());
}

void move_to_numbered_folder(const fs::path& folder) {
  int number = 1;
  while (fs::exists(concat(folder.string(), "-", number))) {
    ++number;
  }
  const std::string name = concat(folder.string(), "-", number);
  fs::rename(folder, name);
  warn(concat("the edited policy that an earlier resume kept is now in ", quote(name)));
}

}  // namespace

void keep_later_policies(const RunFolder& folder, const Policy& restored) {
  if (!fs::is_regular_file(folder.policy())) {
    return;
  }
  TensorFile own;
  restored.save(own);
  const std::optional<TensorFile> stored = read_if_sound(folder.policy());
  if (stored && stored->hash() == own.hash()) {
    return;
  }
  if (stored && fs::exists(folder.result())) {
    throw InputError(concat("the policy of ", quote(folder.path().string()),
                            " is not that of its checkpoint, so resuming would overwrite it; start "
                            "a new run from it with --init-from"));
  }
  const RunFolder kept(folder.before_resume());
  if (fs::exists(kept.policy()) && !is_as_hone_wrote_it(kept.policy())) {
    move_to_numbered_folder(kept.path());
  }
  fs::create_directory(kept.path());
  for (const fs::path& file : {folder.config(), folder.policy(), folder.best()}) {
    if (fs::is_regular_file(file)) {
      os::replace_file(kept.path() / file.filename(), os::read_file(file, os::memory_bytes()));
    }
  }
  warn(concat("the run goes back to its checkpoint, and the other policy that it had is kept in ",
              quote(kept.path().string())));
}

void drop_later_policies(const RunFolder& folder) {
  const RunFolder kept(folder.before_resume());
  if (is_as_hone_wrote_it(kept.policy())) {
    for (const fs::path& path : {kept.config(), kept.policy(), kept.best(), kept.path()}) {
      std::error_code ignored;  // The user may have put other files there.
      fs::remove(path, ignored);
    }
  }
}

}  // namespace hone
