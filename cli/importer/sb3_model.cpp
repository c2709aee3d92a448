#include "cli/importer/sb3_model.hpp"

#include <algorithm>
#include <hone/core/archive.hpp>
#include <hone/core/error.hpp>
#include <map>
#include <numeric>

#include "core/base/text.hpp"
#include "core/env/space_json.hpp"
#include "core/io/json.hpp"
#include "core/os/os.hpp"
#include "core/os/os_process.hpp"

namespace hone {
namespace {

const std::map<std::string, std::string>& importer_sources() {
  static const std::map<std::string, std::string> sources{
#include "importer/python.inc"
  };
  return sources;
}

Json space_with_bounds(const Space& space) {
  BoxBounds bounds;
  const Json described = space_to_json(space, bounds);
  return {{"space", described}, {"low", bounds.low}, {"high", bounds.high}};
}

os::Process start_importer() {
  const std::string python = os::environment("HONE_PYTHON");
  try {
    return os::Process(
        {python.empty() ? "python3" : python, "-c", importer_sources().at("sb3_boot")});
  } catch (const InputError& error) {
    throw InputError(
        concat(error.what(), "; set HONE_PYTHON to a Python that has torch and numpy"));
  }
}

std::string ask_importer(Json request) {
  for (const char* name : {"sb3_pickles", "sb3_files", "sb3_spaces", "sb3_inputs", "sb3_extractors",
                           "sb3_networks", "sb3_training", "sb3_import"}) {
    request["sources"].push_back(Json::array({name, importer_sources().at(name)}));
  }
  os::Process python = start_importer();
  std::string reply;
  os::Process::Transfer transfer = python.write(json_text(request) + '\n');
  while (transfer == os::Process::Transfer::done) {
    transfer = python.read(reply);
  }
  if (const std::string ending = python.finish(); !ending.empty() || reply.empty()) {
    throw InputError(concat("Python ", ending.empty() ? "exited without an answer" : ending,
                            " while it read the model"));
  }
  return reply;
}

std::vector<Assignment> model_settings(const SortedJson& texts) {
  std::vector<Assignment> assignments;
  for (const auto& [key, text] : texts.items()) {
    assignments.push_back({key, text, "the model"});
  }
  return assignments;
}

void put_weights(const SortedJson& listed, std::string_view bytes, TensorFile& file) {
  for (const SortedJson& array : listed) {
    const TensorFile::Dims shape = array.at(1);
    std::vector<float> values(
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
    const std::span<std::byte> memory = std::as_writable_bytes(std::span(values));
    std::ranges::copy(std::as_bytes(std::span(bytes.substr(0, memory.size()))), memory.begin());
    bytes = bytes.substr(memory.size());
    file.put<float>(array.at(0), values, shape);
  }
}

void put_normalizer(const SortedJson& statistics, TensorFile& file) {
  const Archive archive = Archive::saving(file).part("normalizer");
  for (const char* name : {"mean", "variance", "scale"}) {
    std::vector<double> values = statistics.at(name);
    archive.vector(name, values);
  }
  double count = statistics.at("count");
  archive.value("count", count);
}

}  // namespace

TensorFile Sb3Model::policy_like(const TensorFile& blank) const {
  // It takes no weights from `blank`, so that an agent refuses it if one is missing.
  TensorFile policy = arrays;
  for (const char* name : {"observation.low", "observation.high", "action.low", "action.high"}) {
    if (blank.contains(name)) {
      policy.put<float>(name, blank.get<float>(name));
    }
  }
  SortedJson description = parse_json(blank.text("policy"));
  description["value_scale"] = reward_unit;
  policy.put_text("policy", json_text(description));
  return policy;
}

Sb3Model read_sb3_model(const std::string& model, const std::string& normalizer,
                        const EnvSpec& env) {
  const std::string answer = ask_importer({{"model", model},
                                           {"normalizer", normalizer},
                                           {"observation", space_with_bounds(env.observation)},
                                           {"action", space_with_bounds(env.action)},
                                           {"masked", env.masked}});
  const std::size_t line_end = answer.find('\n');
  const SortedJson reply = parse_json(std::string_view(answer).substr(0, line_end));
  if (reply.contains("error")) {
    throw InputError(reply.at("error").get<std::string>());
  }
  Sb3Model read{.agent = reply.at("agent"),
                .acting = model_settings(reply.at("acting")),
                .training = model_settings(reply.at("training")),
                .not_imported = reply.at("not_imported"),
                .reward_unit = reply.at("reward_unit"),
                .warnings = reply.at("warnings")};
  put_weights(reply.at("arrays"), std::string_view(answer).substr(line_end + 1), read.arrays);
  if (!reply.at("normalizer").is_null()) {
    put_normalizer(reply.at("normalizer"), read.arrays);
  }
  return read;
}

}  // namespace hone
