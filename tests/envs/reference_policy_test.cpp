// Policies that were trained elsewhere must score here what they score in Gymnasium.

#include <hone/core/evaluate.hpp>
#include <numeric>

#include "core/io/text_file.hpp"
#include "envs/api/registry.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

// Standardised observations through two tanh layers, in code that shares nothing with Hone's.
class ZooPolicy final : public Policy {
 public:
  ZooPolicy(const std::string& path, EnvSpec spec) : spec_(std::move(spec)) {
    const TensorFile file = TensorFile::read_foreign(path);
    mean_ = listed(file.get<float>("obs_mean"));
    deviation_ = listed(file.get<float>("obs_std"));
    clip_ = file.get<float>("obs_clip")[0];
    for (const std::string name : {"layer0", "layer1", "layer2"}) {
      layers_.emplace_back(listed(file.get<float>(name + ".weight")),
                           listed(file.get<float>(name + ".bias")));
    }
  }

  const Space& observation_space() const override { return spec_.observation; }
  const Space& action_space() const override { return spec_.action; }
  Insight inspect(const Situation& /*situation*/) override { return {}; }
  std::unique_ptr<Policy> clone() const override { return std::make_unique<ZooPolicy>(*this); }
  void save(TensorFile& /*file*/) const override {}

  void act(const Situation& situation, std::span<float> action, Rng* /*rng*/) override {
    std::vector<float> x(mean_.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = std::clamp((situation.obs[i] - mean_[i]) / deviation_[i], -clip_, clip_);
    }
    for (const auto& [weights, biases] : layers_) {
      std::vector<float> y = biases;
      const float* row = weights.data();
      for (float& output : y) {
        output = std::inner_product(row, row + x.size(), x.data(), output);
        output = &biases == &layers_.back().second ? output : std::tanh(output);
        row += x.size();
      }
      x = std::move(y);
    }
    for (std::size_t i = 0; i < action.size(); ++i) {
      action[i] = spec_.action.is_choice()
                      ? static_cast<float>(std::ranges::max_element(x) - x.begin())
                      : std::clamp(x[i], spec_.action.low()[i], spec_.action.high()[i]);
    }
  }

 private:
  EnvSpec spec_;
  std::vector<float> mean_;
  std::vector<float> deviation_;
  float clip_ = 0;
  std::vector<std::pair<std::vector<float>, std::vector<float>>> layers_;
};

// It prints the table of docs/environments.md.
TEST(ReferencePolicies, ScoreAsInGymnasium) {
  const std::string reference = reference_folder();
  if (reference.empty()) {
    GTEST_SKIP() << "HONE_REFERENCE_DIR is not set";
  }
  constexpr int episodes = 300;
  const std::string table = read_text_file(reference + "/policies/gymnasium_returns.csv", 10'000);
  const std::vector<std::string_view> lines = split(trim(table), '\n');
  ASSERT_EQ(lines.size(), 10);
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::vector<std::string_view> fields = split(line, ',');
    const std::string_view id = fields[1];
    const double mean = parse_number(fields[3]).value_or(NAN);
    const double deviation = parse_number(fields[4]).value_or(NAN);
    const auto env = find_env(id).factory();
    const ZooPolicy policy(concat(reference, "/policies/", fields[0], ".safetensors"), env->spec());
    const Evaluation here = evaluate(policy, *env, {.episodes = episodes});

    double allowed = 3 * std::hypot(deviation, here.deviation()) / std::sqrt(episodes);
    if (id.starts_with("Lunar") || id.starts_with("Bipedal")) {
      allowed = id.starts_with("BipedalWalkerHardcore") ? 30 : 12;
    }
    EXPECT_NEAR(here.mean(), mean, allowed) << id;
    std::cout << concat("| ", id, " | ", fixed(mean, 1), " ± ", fixed(deviation, 1), " | ",
                        fixed(here.mean(), 1), " ± ", fixed(here.deviation(), 1), " | ",
                        fixed(here.mean() - mean, 1), " | ", fixed(allowed, 1), " |\n");
  }
}

}  // namespace
}  // namespace hone::test
