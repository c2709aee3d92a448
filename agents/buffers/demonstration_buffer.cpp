#include "agents/buffers/demonstration_buffer.hpp"

#include <cmath>
#include <hone/core/error.hpp>
#include <numeric>

#include "core/base/rows.hpp"
#include "core/base/text.hpp"

namespace hone {

DemonstrationBuffer::DemonstrationBuffer(Demonstrations data, const EnvSpec& task,
                                         double validation_fraction, std::uint64_t seed, Team& team)
    : data_(std::move(data)),
      hash_(data_.hash()),
      action_(task.action),
      sample_elements_(action_.size()),
      order_seed_(team.own_seed(seed, {Purpose::learning})) {
  const std::vector<std::string> hashes = team.gather_text(hexadecimal(hash_));
  if (std::ranges::count(hashes, hashes[0]) != std::ssize(hashes)) {
    throw InputError("the files in data are not the same on all ranks");
  }
  std::iota(sample_elements_.begin(), sample_elements_.end(), 0);
  std::ranges::stable_partition(sample_elements_, [this](int element) {
    return std::ranges::binary_search(action_.choice_elements(), element);
  });

  std::vector<int> episodes(data_.episode_ends.size());
  std::iota(episodes.begin(), episodes.end(), 0);
  Rng rng(derive_seed(seed, {.purpose = Purpose::learning, .index = 1}));
  shuffle_(episodes, rng);
  const std::int64_t asked =
      std::llround(validation_fraction * static_cast<double>(episodes.size()));
  const std::int64_t kept_back = std::min<std::int64_t>(
      std::ssize(episodes) - 1, validation_fraction > 0 && asked == 0 ? 1 : asked);
  for (std::int64_t place = 0; const int episode : episodes) {
    std::vector<int>& rows = place++ < kept_back ? validation_ : training_;
    const int first = episode == 0 ? 0 : data_.episode_ends[episode - 1];
    for (int row = first; row < data_.episode_ends[episode]; ++row) {
      rows.push_back(row);
    }
  }
}

void DemonstrationBuffer::fit(ObservationEncoder& encoder) const {
  for (const int row : training_) {
    encoder.observe(row_of(data_.obs, row, encoder.space().size()));
  }
}

std::span<const int> DemonstrationBuffer::draw(int count) {
  minibatch_.resize(count);
  for (int& row : minibatch_) {
    if (const std::int64_t epoch = drawn_ / std::ssize(training_); epoch != epoch_) {
      epoch_ = epoch;
      order_ = training_;
      Rng rng(derive_seed(order_seed_, {.episode = static_cast<std::uint64_t>(epoch)}));
      shuffle_(order_, rng);
    }
    row = order_[drawn_++ % std::ssize(order_)];
  }
  return minibatch_;
}

Examples& DemonstrationBuffer::gather(std::span<const int> rows, const ObservationEncoder& encoder,
                                      std::span<const int> stretched) {
  const int options = data_.masks.empty() ? 0 : action_.options();
  if (!examples_.obs.defined()) {
    examples_ = {encoder.input_matrix(0), host_matrix(0, action_.size()),
                 options > 0 ? host_matrix(0, options, at::kByte) : Tensor()};
  }
  for (Tensor* matrix : examples_.tensors()) {
    if (matrix->defined()) {
      set_rows(*matrix, std::ssize(rows));
    }
  }
  const std::span<std::uint8_t> stacks = bytes_of(examples_.obs);
  const std::span<float> actions = elements(examples_.actions);
  const std::span<std::uint8_t> masks = elements_if_defined<std::uint8_t>(examples_.masks);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    write_stack(rows[i], encoder, row_of(stacks, i, stacks.size() / rows.size()));
    write_action(rows[i], stretched, row_of(actions, i, action_.size()));
    std::ranges::copy(row_of(data_.masks, rows[i], options), row_of(masks, i, options).begin());
  }
  return examples_;
}

void DemonstrationBuffer::write_stack(int row, const ObservationEncoder& encoder,
                                      std::span<std::uint8_t> stack) const {
  const int frames = encoder.settings().frame_stack;
  const int known = std::min(frames, data_.history[row] + 1);
  const std::size_t size = encoder.space().size();
  std::ranges::fill(stack.first((frames - known) * encoder.frame_bytes()), 0);
  encoder.write_frames(std::span(data_.obs).subspan((row + 1 - known) * size, known * size),
                       stack.last(known * encoder.frame_bytes()));
}

// The inverse of `to_env_actions`.
void DemonstrationBuffer::write_action(int row, std::span<const int> stretched,
                                       std::span<float> sample) const {
  const std::span<const float> taken = row_of(data_.actions, row, action_.size());
  std::ranges::transform(sample_elements_, sample.begin(), [&](int i) {
    if (!std::ranges::binary_search(stretched, i)) {
      return taken[i];
    }
    const float width = action_.high()[i] - action_.low()[i];
    return width > 0 ? 2 * (taken[i] - action_.low()[i]) / width - 1 : 0;
  });
}

void DemonstrationBuffer::archive(const Archive& archive) {
  std::string hash = hexadecimal(hash_);
  archive.text("hash", hash);
  if (hash != hexadecimal(hash_)) {
    throw InputError(
        "the files in data have changed since the run began; restore them, or start a new run "
        "from this one with --init-from");
  }
  archive.counter("drawn", drawn_);
}

}  // namespace hone
