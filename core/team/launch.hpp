#pragma once

// A program that mpirun or srun may have started several times. The build takes either mpi.cpp or
// no_mpi.cpp, and neither is part of the library.

#include <functional>
#include <memory>

#include "core/team/team.hpp"

namespace hone {

class Launch {
 public:
  virtual ~Launch() = default;

  virtual Team& team() { return Team::alone(); }
  // Ends the other ranks, wherever they wait. Of those that fail at once, only the lowest calls
  // `report`. In a team of several it does not return.
  virtual void fail(int /*status*/, const std::function<void()>& report) { report(); }
};

// Joins the other processes of the launch, if there are any. Throws InputError if it cannot.
std::unique_ptr<Launch> join_launch();

}  // namespace hone
