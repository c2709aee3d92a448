#include "viz/paint/output_file.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/os/os.hpp"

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
    os::try_writing(path);
  } catch (const std::system_error& error) {
    throw refuse(error.code().message());
  }
  return ending;
}

}  // namespace hone
