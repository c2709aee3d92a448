#pragma once

#include <memory>
#include <vector>

#include "agents/nn/parameters.hpp"

namespace hone {

// Matrices with a row per sample, on any device.
struct Inputs {
  Tensor obs;
  // For a critic of actions only.
  Tensor actions;
  // For a network with memory only: a row for each sequence, from before its first step. Step t of
  // sequence s is then row t * sequences + s of `obs`.
  Tensor state;
  // For each row, whether an episode starts there, which empties the memory. It may be empty, and
  // is not read for the first step.
  std::span<const std::uint8_t> starts;
};

// One matrix per head, on the network's device.
using Heads = std::vector<Tensor>;

// A function of some `Parameters`, with an explicit backward pass. A result stays valid until the
// method that gave it is called again.
class Network {
 public:
  virtual ~Network() = default;

  // Never disturbs a pending backward pass. After the heads come the last hidden layer, where the
  // network has a spread, and last the new state, where it has memory and takes a single step.
  virtual const Heads& infer(const Inputs& inputs) = 0;
  // Draws new noise for noisy layers, which have none before that.
  virtual void resample(Rng& /*rng*/) {}

  // Like `infer`, and keeps what `backward` and `input_gradient` need. One of them may follow.
  const Heads& forward(const Inputs& inputs);
  // Given the loss's gradient for each head, adds its gradient to the parameters' gradients.
  void backward(std::span<const Tensor> gradients);
  void backward(const Tensor& gradient) { backward(std::span(&gradient, 1)); }
  // The loss's gradient for `Inputs::actions`. The parameters' gradients stay as they are.
  const Tensor& input_gradient(const Tensor& gradient);

 protected:
  explicit Network(const Parameters& parameters) : parameters_(parameters) {}
  const Parameters& parameters() const { return parameters_; }

 private:
  virtual const Heads& run_forward(const Inputs& inputs) = 0;
  virtual void run_backward(std::span<const Tensor> gradients) = 0;
  virtual const Tensor& run_input_gradient(std::span<const Tensor> gradients);
  void take_pending(std::span<const Tensor> gradients);

  const Parameters& parameters_;
  const Heads* pending_ = nullptr;
  std::uint64_t pending_version_ = 0;
};

// Throws InputError if learning from minibatches of this size would not fit in memory.
void require_room(std::span<const NetworkSpec> specs, std::int64_t batch_size);

// On the backend of `parameters`, which must outlive it.
std::unique_ptr<Network> make_network(const NetworkSpec& spec, const Parameters& parameters);

// `make_network` builds on these two, which give the linear heads, and the last hidden layer as one
// more where there is a spread.
std::unique_ptr<Network> make_torch_network(const NetworkSpec& spec, const Parameters& parameters);
std::unique_ptr<Network> make_fused_network(const NetworkSpec& spec, const Parameters& parameters);

// It adds the rest with these.
std::unique_ptr<Network> make_noisy_network(const NetworkSpec& spec, const Parameters& parameters);
std::unique_ptr<Network> with_dueling(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                                      const Parameters& parameters);
std::unique_ptr<Network> with_spread(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                                     const Parameters& parameters);

}  // namespace hone
