#include <cmath>
#include <map>
#include <numeric>

#include "agents/export/formats.hpp"
#include "agents/export/onnx_graph.hpp"

namespace hone {
namespace {

class OnnxPrinter {
 public:
  explicit OnnxPrinter(const Program& program) : program_(program) {}

  std::string print(const std::string& source) {
    for (const Operation& operation : program_.operations) {
      std::vector<std::string> inputs;
      inputs.reserve(operation.inputs.size());
      for (const int input : operation.inputs) {
        inputs.push_back(names_[input]);
      }
      names_.push_back(print(operation, inputs));
    }
    if (program_.box_action) {
      output("action", *program_.box_action);
    } else {
      choose();
    }
    output("outputs", program_.outputs);
    if (program_.next_state) {
      output("next_state", *program_.next_state);
    }
    return graph_.model(source);
  }

 private:
  using Type = OnnxGraph::Type;
  using Integers = OnnxGraph::Integers;

  // One choice has no dimension of its own, as in Gymnasium.
  static std::vector<int> shape_of(const Space& space) {
    if (space.is_choice()) {
      return space.kind() == Space::Kind::discrete ? std::vector<int>() : std::vector{space.size()};
    }
    return space.shape();
  }

  std::string print(const Operation& operation, const std::vector<std::string>& in) {
    using enum Operation::Kind;
    static const std::map<Operation::Kind, const char*> plain{
        {add, "Add"},     {subtract, "Sub"}, {multiply, "Mul"}, {minimum, "Min"},
        {maximum, "Max"}, {relu, "Relu"},    {tanh, "Tanh"},    {sigmoid, "Sigmoid"}};
    switch (operation.kind) {
      case obs:
        return read_observation();
      case state:
        graph_.add_input("state", Type::float32, {operation.width});
        return "state";
      case constant:
        return graph_.floats(operation.values, operation.shape);
      case slice:
        return columns(in[0], operation.numbers[0], operation.width);
      case concat:
        return graph_.node("Concat", in, {{"axis", 1}});
      case linear:
        return graph_.node("Gemm", in, {{"transB", 1}});
      case normalize:
        return graph_.node("LayerNormalization", in, {{"epsilon", Program::norm_epsilon}});
      case expect:
        return graph_.node(
            "MatMul", {graph_.node("Softmax", {reshape(in[0], {0, operation.width, -1})}), in[1]});
      case one_hot:
        return compare_with_numbers(in[0], operation.width);
      case lookup:
        return graph_.node("Gather", {in[1], cast(reshape(in[0], {-1}), Type::int64)});
      case convolve:
        return print_convolution(operation.numbers, in);
      default:
        return graph_.node(plain.at(operation.kind), in);
    }
  }

  std::string read_observation() {
    const Space& space = program_.observation;
    const Type array_type = space.kind() == Space::Kind::bytes ? Type::uint8 : Type::float32;
    graph_.add_input("obs", space.is_choice() ? Type::int64 : array_type, shape_of(space));
    if (program_.masked) {
      graph_.add_input("mask", Type::boolean, {program_.action.options()});
    }
    return reshape(cast("obs", Type::float32), {-1, space.size()});
  }

  std::string compare_with_numbers(const std::string& x, int count) {
    std::vector<float> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 1.0F);
    return cast(graph_.node("Equal", {x, graph_.floats(numbers, {count})}), Type::float32);
  }

  std::string print_convolution(const std::vector<int>& numbers,
                                const std::vector<std::string>& in) {
    const std::string image = reshape(in[0], {0, numbers[0], numbers[1], numbers[2]});
    return graph_.node(
        "Flatten",
        {graph_.node("Conv", {image, in[1], in[2]},
                     {{"strides", Integers(2, numbers[3])}, {"pads", Integers(4, numbers[4])}})});
  }

  void choose() {
    std::string scores = names_[program_.outputs];
    if (program_.masked) {
      scores = graph_.node("Where", {"mask", scores, graph_.floats(std::vector{-INFINITY}, {1})});
    }
    const std::vector<int> shape = shape_of(program_.action);
    std::vector<std::string> picks;
    int first = 0;
    for (const int count : program_.action.counts()) {
      picks.push_back(graph_.node("ArgMax", {columns(scores, first, count)},
                                  {{"axis", 1}, {"keepdims", std::ssize(shape)}}));
      first += count;
    }
    graph_.add_output("action", graph_.node("Concat", picks, {{"axis", -1}}), Type::int64, shape);
  }

  void output(const std::string& name, int place) {
    graph_.add_output(name, names_[place], Type::float32, {program_.operations[place].width});
  }
  std::string reshape(const std::string& x, const Integers& shape) {
    return graph_.node("Reshape", {x, graph_.integers(shape)});
  }
  std::string cast(const std::string& x, Type type) {
    return graph_.node("Cast", {x}, {{"to", static_cast<std::int64_t>(type)}});
  }
  std::string columns(const std::string& x, int first, int count) {
    return graph_.node("Slice", {x, graph_.integers({first}), graph_.integers({first + count}),
                                 graph_.integers({1})});
  }

  const Program& program_;
  OnnxGraph graph_;
  std::vector<std::string> names_;
};

}  // namespace

std::string to_onnx(const Program& program, const std::string& source) {
  return OnnxPrinter(program).print(source);
}

}  // namespace hone
