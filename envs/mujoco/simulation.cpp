#include "envs/mujoco/simulation.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "envs/mujoco/messages.hpp"

namespace hone::mujoco {

Simulation::Simulation(const ModelFile& file, int frame_skip)
    : file_name_(file.name),
      model_(file.model()),
      data_(nullptr, mj_deleteData),
      frame_skip_(frame_skip) {
  require(model_->opt.timestep > 0, "a positive timestep");
  const MessageScope scope;
  data_.reset(mj_makeData(model_.get()));
}

void Simulation::require(bool holds, std::string_view need) const {
  if (!holds) {
    throw InputError(concat("this task needs ", need, ", which ", quote(file_name_), " lacks"));
  }
}

int Simulation::body_named(const std::string& name) const {
  const int body = name.empty() ? -1 : mj_name2id(model_.get(), mjOBJ_BODY, name.c_str());
  require(body >= 0, "a body called " + quote(name));
  return body;
}

void Simulation::clear() {
  const MessageScope scope;
  mj_resetData(model_.get(), data_.get());
}

void Simulation::forward() {
  const MessageScope scope;
  mj_forward(model_.get(), data_.get());
}

void Simulation::set_state(std::span<const double> state) {
  clear();
  std::copy_n(state.begin(), model_->nq, data_->qpos);
  std::copy_n(state.begin() + model_->nq, model_->nv, data_->qvel);
  forward();
  std::ranges::copy(state.last(model_->nv), data_->qacc_warmstart);
}

void Simulation::step(Action action) {
  const MessageScope scope;
  std::ranges::copy(action.values(), data_->ctrl);
  for (int frame = 0; frame < frame_skip_; ++frame) {
    mj_step(model_.get(), data_.get());
  }
}

void Simulation::find_contact_forces() {
  const MessageScope scope;
  mj_rnePostConstraint(model_.get(), data_.get());
}

}  // namespace hone::mujoco
