#pragma once

#include <mujoco/mujoco.h>

#include <hone/core/env.hpp>
#include <memory>
#include <span>
#include <string>

#include "envs/mujoco/model_file.hpp"

namespace hone::mujoco {

// A model in motion. Arrays have MuJoCo's names.
class Simulation {
 public:
  Simulation(const ModelFile& file, int frame_skip);

  const mjModel& model() const { return *model_; }
  const mjData& data() const { return *data_; }
  // The duration of `step`, in seconds.
  double dt() const { return model_->opt.timestep * frame_skip_; }

  std::span<double> qpos() { return {data_->qpos, size_of(model_->nq)}; }
  std::span<double> qvel() { return {data_->qvel, size_of(model_->nv)}; }
  std::span<const double> qpos() const { return {data_->qpos, size_of(model_->nq)}; }
  std::span<const double> qvel() const { return {data_->qvel, size_of(model_->nv)}; }
  // An array with `width` numbers for each body, starting with the world.
  std::span<const double> of_bodies(const double* array, int width) const {
    return {array, size_of(model_->nbody * width)};
  }
  // As the last pass of the integrator left it, which is a little before the end of the step.
  std::span<const double, 3> xpos(int body) const {
    return of_bodies(data_->xpos, 3).subspan(size_of(body) * 3).first<3>();
  }

  // These throw InputError where a model of the user's lacks what the task reads.
  void require(bool holds, std::string_view need) const;
  int body_named(const std::string& name) const;

  // Back to the model's initial state. The solver's warm start is cleared too, so that no episode
  // depends on the one before.
  void clear();
  // Derives all else from `qpos` and `qvel`.
  void forward();
  // From qpos, qvel and qacc_warmstart.
  void set_state(std::span<const double> state);
  void step(Action action);
  // Fills `cfrc_ext`, which a step leaves as it was.
  void find_contact_forces();

 private:
  static std::size_t size_of(mjtSize count) { return static_cast<std::size_t>(count); }

  std::string file_name_;
  std::shared_ptr<const mjModel> model_;
  std::unique_ptr<mjData, decltype(&mj_deleteData)> data_;
  int frame_skip_;
};

}  // namespace hone::mujoco
