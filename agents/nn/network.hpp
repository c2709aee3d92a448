#pragma once

#include <hone/core/random.hpp>

#include "agents/nn/parameters.hpp"

namespace hone {

// Matrices with a row per sample, on any device.
struct Inputs {
  // Floats, or bytes for the first layer to scale.
  Tensor obs;
  // For a Q(s, a) critic only.
  Tensor actions;
  // For a recurrent network only: a row for each sequence, from before its first step. Step t of
  // sequence s is then row t * sequences + s of `obs`.
  Tensor state;
  // A column of bytes: whether an episode starts in each row, which resets the state. It may be
  // undefined, and is not read for the first step.
  Tensor starts;
  // Only where `LayerList::selects_rows`: a column with the indices of the rows that results are
  // wanted for, and that `actions` has. Undefined for all. It stays as it is until `backward`.
  Tensor rows;
};

// A function of some `Parameters`, with an explicit backward pass. Its results are on the
// parameters' device, and each stays valid until the method that gave it is called again.
class Network {
 public:
  virtual ~Network() = default;

  // Never disturbs a pending backward pass. After the heads come `LayerList::features`, if any, and
  // last the new state, where the network is recurrent and takes a single step.
  virtual const Heads& infer(const Inputs& inputs) = 0;
  // Fills `noise` on the host with new draws for the noisy layers. Without any it stays undefined.
  virtual void draw_noise(Tensor& /*noise*/, Rng& /*rng*/) {}
  // Takes such draws, on the parameters' device, for the passes that follow. There is no noise
  // before the first, and the caller leaves them as they are meanwhile.
  virtual void set_noise(const Tensor& /*noise*/) {}

  // The heads. It keeps what `backward` and `input_gradient` need, and one of them may follow.
  const Heads& forward(const Inputs& inputs);
  // Given the loss's gradient for each head, adds its gradient to the parameters' gradients. Where
  // the observations are another network's features, it returns the gradient for those.
  const Tensor& backward(std::span<const Tensor> gradients);
  const Tensor& backward(const Tensor& gradient) { return backward(std::span(&gradient, 1)); }
  // The loss's gradient for `Inputs::actions`. The parameters' gradients stay as they are.
  const Tensor& input_gradient(std::span<const Tensor> gradients);
  const Tensor& input_gradient(const Tensor& gradient) {
    return input_gradient(std::span(&gradient, 1));
  }

 protected:
  explicit Network(const Parameters& parameters) : parameters_(parameters) {}
  const Parameters& parameters() const { return parameters_; }

 private:
  virtual const Heads& run_forward(const Inputs& inputs) = 0;
  virtual const Tensor& run_backward(std::span<const Tensor> gradients) = 0;
  virtual const Tensor& run_input_gradient(std::span<const Tensor> gradients);
  void take_pending(std::span<const Tensor> gradients);

  const Parameters& parameters_;
  const Heads* pending_ = nullptr;
  std::uint64_t pending_version_ = 0;
};

// Keeps a recurrent network's new state, given what `infer` gave as `Downloads` has it, with one
// more tensor at the end. It does nothing where `state` is undefined.
void write_state(const Heads& downloaded, const Tensor& state);

// The rough cost of one sample's forward pass on the fused backend, for the loops of parallel.hpp.
double forward_nanoseconds(const NetworkSpec& spec);

// Throws InputError if learning from minibatches of this size would not fit in memory.
void require_room(std::span<const NetworkSpec> specs, std::int64_t batch_size, at::Device device);

}  // namespace hone
