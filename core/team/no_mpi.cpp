#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "core/team/launch.hpp"

namespace hone {

std::unique_ptr<Launch> join_launch() {
  if (const int count = os::launched().processes; count > 1) {
    throw InputError(concat("this Hone was built without MPI, and is one of ", count,
                            " processes; build with HONE_MPI=ON, or set HONE_ALONE=1 if each has "
                            "work of its own"));
  }
  return std::make_unique<Launch>();
}

}  // namespace hone
