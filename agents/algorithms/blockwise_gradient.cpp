#include "agents/algorithms/blockwise_gradient.hpp"

#include "agents/kernels/flat_kernels.hpp"
#include "agents/losses/fused/scratch.hpp"

namespace hone {
namespace {

constexpr std::array term_fields{
    &PolicyGradientTerms::value,       &PolicyGradientTerms::extrinsic,
    &PolicyGradientTerms::policy_loss, &PolicyGradientTerms::value_loss,
    &PolicyGradientTerms::entropy,     &PolicyGradientTerms::intrinsic_value_loss,
    &PolicyGradientTerms::approx_kl,   &PolicyGradientTerms::clip_fraction};

}  // namespace

// A recurrent layer needs a few sequences side by side to be fast.
BlockwiseGradient::BlockwiseGradient(ActorCritic& model, PolicyGradientSettings settings,
                                     const SampleShape& shape)
    : model_(model),
      settings_(std::move(settings)),
      shape_(shape),
      block_size_(std::max(256 / shape.sequence_length, 12)) {
  if (settings_.normalize_advantage) {
    pooled_advantages_ = host_matrix(1, 2, at::kDouble)[0];
  }
}

// Each thread copies all the weights. Larger networks gain nothing from blocks, since their layers
// are bound by arithmetic and use all threads themselves.
bool BlockwiseGradient::serves(std::size_t sequences) const {
  constexpr std::int64_t most_parameters = 1 << 19;
  return model_.engine().fused() && std::cmp_greater_equal(sequences, 4 * block_size_) &&
         model_.parameters().layout().size() <= most_parameters;
}

const PolicyGradientTerms& BlockwiseGradient::add(const Rollout& rollout,
                                                  std::span<const int> sequences,
                                                  const Tensor& clip_range) {
  if (pooled_advantages_.defined()) {
    pool_advantages(rollout, sequences);
  }
  replicas_.resize(thread_slots());
  const std::span<float> gradients = elements(model_.parameters().gradients());
  const std::size_t size = gradients.size() + term_fields.size();
  float* const sums = sums_.reserve(1, size);
  std::fill_n(sums, size, 0.0F);

  const auto add_block = [&](std::span<const int> block, float* part) {
    Replica& own = replica();
    own.batch.gather(rollout, block);
    const auto& loss = own.loss(own.model->forward(own.batch), {own.batch, clip_range});
    own.model->backward(loss.gradient);
    const double share = static_cast<double>(block.size()) / static_cast<double>(sequences.size());
    kernels::drain({part, gradients.size()}, elements(own.model->parameters().gradients()).data(),
                   share);
    for (float* term = part + gradients.size(); const auto field : term_fields) {
      *term++ += (loss.*field).defined() ? static_cast<float>(share * number_of(loss.*field)) : 0;
    }
  };
  const Blocks blocks(std::ssize(sequences), block_size_, 64);
  kernels::BlockSums(blocks, size, parts_)
      .add_to(sums, 3 * model_.nanoseconds_per_sample() * shape_.sequence_length,
              [&](std::int64_t first, std::int64_t last, float* part) {
                for (; first < last; first += block_size_) {
                  add_block(
                      sequences.subspan(first, std::min<std::int64_t>(block_size_, last - first)),
                      part);
                }
              });

  kernels::add(gradients, gradients.data(), sums);
  for (const float* term = sums + gradients.size(); const auto field : term_fields) {
    if (field != &PolicyGradientTerms::intrinsic_value_loss || shape_.intrinsic) {
      fused::write_scalar(terms_.*field, *term);
    }
    ++term;
  }
  return terms_;
}

BlockwiseGradient::Replica& BlockwiseGradient::replica() {
  std::optional<Replica>& own = replicas_[thread_slot()];
  if (!own) {
    const TorchScope scope;
    own = {model_.blank_copy(), 0,
           policy_gradient_for(settings_, model_.description().action, model_.engine()),
           Samples(0, shape_)};
    own->batch.pooled_advantages = pooled_advantages_;
  }
  const Parameters& current = model_.parameters();
  if (std::exchange(own->version, current.version()) != current.version()) {
    own->model->parameters().blend_from(current, 1);
  }
  return *own;
}

void BlockwiseGradient::pool_advantages(const Rollout& rollout, std::span<const int> sequences) {
  const std::span<const float> advantages = elements(rollout.advantages);
  const std::int64_t rows = std::ssize(sequences) * shape_.sequence_length;
  const Moments own = moments_in_blocks(rows, [&](std::int64_t i) {
    return advantages[rollout.row_in(sequences, static_cast<int>(i))];
  });
  write_pooled(own, static_cast<int>(rows), *model_.engine().team, pooled_advantages_);
}

}  // namespace hone
