#include "envs/mujoco/model_file.hpp"

#include <array>
#include <hone/core/error.hpp>
#include <map>

#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "envs/mujoco/messages.hpp"

namespace hone::mujoco {
namespace {

constexpr std::uint64_t largest_xml = 64'000'000;

using ErrorText = std::array<char, 1024>;
using SpecPtr = std::unique_ptr<mjSpec, decltype(&mj_deleteSpec)>;

const char* embedded_xml(const std::string& name) {
  static const std::map<std::string_view, const char*> models{
#include "models.inc"
  };
  std::vector<std::string> names;
  for (const auto& [stem, xml] : models) {
    if (names.emplace_back(concat(stem, ".xml")) == name) {
      return xml;
    }
  }
  throw InputError(concat("env.xml_file: ", quote(name), " is not one of Gymnasium's models (",
                          join(names, ", "), "); start the path of your own with ./ or /"));
}

std::shared_ptr<const mjModel> compile(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  // Nobody can act on a warning about a model that is built in.
  const MessageScope scope(is_path ? MessageScope::Warnings::shown
                                   : MessageScope::Warnings::hidden);
  const auto refuse = [&](std::string_view cause) {
    throw InputError(
        concat("MuJoCo cannot load ", quote(name), ": ", join(split(trim(cause), '\n'), " ")));
  };
  if (is_path) {
    os::read_file(name, largest_xml);  // for the usual message, where it cannot be read
  }
  ErrorText error{};
  const SpecPtr spec(
      is_path ? mj_parseXML(name.c_str(), nullptr, error.data(), error.size())
              : mj_parseXMLString(embedded_xml(name), nullptr, error.data(), error.size()),
      mj_deleteSpec);
  if (!spec) {
    refuse(error.data());
  }
  mjModel* model = mj_compile(spec.get(), nullptr);
  if (model == nullptr) {
    refuse(mjs_getError(spec.get()));
  }
  return {model, mj_deleteModel};
}

}  // namespace

std::shared_ptr<const mjModel> ModelFile::model() const {
  // The structs differ from one release to the next.
  if (mj_version() != mjVERSION_HEADER) {
    throw InputError(concat("MuJoCo ", mj_versionString(),
                            " is loaded, which is not the release that Hone was built with"));
  }
  const std::scoped_lock lock(compiled_->mutex);
  if (!compiled_->model || compiled_->name != name) {
    compiled_->model = compile(name);
    compiled_->name = name;
  }
  return compiled_->model;
}

}  // namespace hone::mujoco
