#include "viz/paint/output_file.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/os.hpp"
#include "core/text.hpp"

namespace hone {

std::string check_output(const std::filesystem::path& path,
                         const std::vector<std::string>& endings) {
  const auto refuse = [&](const std::string& cause) {
    return InputError(concat("cannot write ", quote(path.string()), ": ", cause));
  };
  std::string ending = lower_case(path.extension().string());
  if (std::ranges::count(endings, ending) == 0) {
    throw refuse("unknown file type; its name must end in one of " + join(endings, " "));
  }
  try {
    if (std::filesystem::is_directory(path)) {
      throw refuse("it is a folder");
    }
    const std::filesystem::path trial = path.string() + ".partial";
    os::File::append_to(trial, 0);
    std::filesystem::remove(trial);
  } catch (const std::system_error& error) {
    throw refuse(error.code().message());
  }
  return ending;
}

}  // namespace hone
