#pragma once

#include <mujoco/mujoco.h>

#include <memory>
#include <mutex>
#include <string>

namespace hone::mujoco {

// Gymnasium's option `xml_file`: one of its own models, or a path if it has a slash.
class ModelFile {
 public:
  explicit ModelFile(std::string file) : name(std::move(file)) {}

  // Compiles the file once, for all instances and threads. Throws InputError.
  std::shared_ptr<const mjModel> model() const;

  std::string name;

 private:
  struct Compiled {
    std::mutex mutex;
    std::string name;
    std::shared_ptr<const mjModel> model;
  };

  std::shared_ptr<Compiled> compiled_ = std::make_shared<Compiled>();
};

}  // namespace hone::mujoco
