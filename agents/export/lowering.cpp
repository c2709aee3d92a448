#include "agents/export/lowering.hpp"

#include <ATen/TensorOperators.h>

#include "agents/export/layer_rules.hpp"

namespace hone {
namespace {

// In the state, a choice is its index plus 1, so that 0 stands for a frame from before the episode.
class Lowering : Builder {
 public:
  Lowering(const PolicySpec& spec, ObservationEncoder encoder, const TensorFile& weights)
      : spec_(spec),
        encoder_(std::move(encoder)),
        context_{*this, weights, encoder_.space().counts(), spec.returns} {}

  Program run() {
    Program program{encoder_.space(), spec_.action, spec_.masked};
    const int frames = stack_frames();
    program.outputs = spec_.tabular ? look_up_table(frames) : run_networks(frames);
    if (!spec_.action.is_choice()) {
      program.box_action = box_action(program.outputs);
    }
    if (!context_.next_state.empty()) {
      program.next_state = concat(context_.next_state);
    }
    program.operations = std::move(operations);
    return program;
  }

 private:
  int encode(int x) {
    const Space& space = encoder_.space();
    if (space.kind() != Space::Kind::box) {
      return space.is_choice() ? apply_number(Kind::add, x, 1)
                               : apply_number(Kind::multiply, x, 1.0 / 255);
    }
    if (!encoder_.settings().norm_obs) {
      return x;
    }
    std::vector<double> means;
    std::vector<double> scales;
    for (int i = 0; i < space.size(); ++i) {
      means.push_back(encoder_.moments().mean(i));
      scales.push_back(encoder_.moments().scale(i));
    }
    // In two parts, since one float has too few digits for a mean that is far above the spread.
    const Tensor rounded = row_from(means).to(at::kFloat);
    x = apply(Kind::subtract, apply(Kind::subtract, x, rounded), row_from(means) - rounded);
    const double bound = encoder_.settings().clip_obs;
    return apply_number(
        Kind::maximum,
        apply_number(Kind::minimum, apply(Kind::multiply, x, row_from(scales)), bound), -bound);
  }

  int stack_frames() {
    const int size = encoder_.space().size();
    const int history = (encoder_.settings().frame_stack - 1) * size;
    const int frame = encode(emit(Kind::obs, size));
    if (const int state_size = history + spec_.actor.state_size(); state_size > 0) {
      context_.state = emit(Kind::state, state_size);
    }
    if (history == 0) {
      return frame;
    }
    const int frames = concat({slice(context_.state, 0, history), frame});
    context_.next_state.push_back(slice(frames, size, history));
    return frames;
  }

  // The rows are put in the order that the state's digits give; see `table_rows` for their own.
  int look_up_table(int frames) {
    const layers::Dense layer = spec_.actor.layers().first_head();
    const int base = encoder_.space().options() + 1;
    std::vector<std::int64_t> shape(width_of(frames), base);
    shape.push_back(layer.outputs);
    Tensor table = (stored_array(context_.weights, layer.weight()).t() +
                    stored_array(context_.weights, layer.bias()))
                       .reshape(shape);
    std::vector<double> places(width_of(frames));
    for (int frame = 0; frame < width_of(frames); ++frame) {
      table = table.roll(1, frame);
      places[frame] = std::pow(base, width_of(frames) - 1 - frame);
    }
    const int row = linear(frames, row_from(places).unsqueeze(0), host_matrix(1, 1)[0]);
    return emit(Kind::lookup, layer.outputs, {row, constant(table.flatten(0, -2))});
  }

  int run_networks(int frames) {
    const std::size_t count = spec_.rule == ActionRule::greedy ? spec_.actor.heads.size() : 1;
    std::vector<int> heads = export_layers(spec_.actor.layers(), frames, count, 1, context_);
    if (spec_.prior()) {
      std::ranges::transform(
          heads, export_layers(spec_.prior()->layers(), frames, count, spec_.prior_scale, context_),
          heads.begin(), [this](int own, int prior) { return apply(Kind::add, own, prior); });
    }
    std::optional<int> total;
    for (int head : heads) {
      if (spec_.returns.kind == ReturnDistribution::Kind::categorical) {
        head = emit(Kind::expect, spec_.action.options(),
                    {head, constant(spec_.returns.support(at::kCPU))});
      }
      total = total ? apply(Kind::add, *total, head) : head;
    }
    return heads.size() == 1
               ? *total
               : apply_number(Kind::multiply, *total, 1 / static_cast<double>(heads.size()));
  }

  int box_action(int x) {
    const Tensor low = row_from(spec_.action.low());
    const Tensor high = row_from(spec_.action.high());
    if (spec_.rule != ActionRule::gaussian) {
      x = apply(Kind::add, apply(Kind::multiply, apply(Kind::tanh, x), (high - low) / 2),
                (high + low) / 2);
    } else if (!spec_.stretched.empty()) {
      const Tensor scale = low.new_ones(low.sizes());
      const Tensor shift = low.new_zeros(low.sizes());
      for (const int i : spec_.stretched) {
        scale[i] = (high[i] - low[i]) / 2;
        shift[i] = (high[i] + low[i]) / 2;
      }
      x = apply(Kind::add, apply(Kind::multiply, x, scale), shift);
    }
    return apply(Kind::maximum, apply(Kind::minimum, x, high), low);
  }

  const PolicySpec& spec_;
  ObservationEncoder encoder_;
  ExportContext context_;
};

}  // namespace

Program lower(const PolicySpec& spec, ObservationEncoder encoder, const TensorFile& weights) {
  return Lowering(spec, std::move(encoder), weights).run();
}

}  // namespace hone
