#pragma once

#include <hone/core/metrics.hpp>

#include "agents/tensor/tensor.hpp"

namespace hone {

// The scalars of a round's updates. On a device they add up there, and no method but `report`
// waits. It allocates only when it meets a new tag, and must not move once a recording has used it.
class UpdateMetrics {
 public:
  // As in `Metrics`. The log gets the mean of `factor` times the values.
  void add(std::string_view tag, const Tensor& value, double factor = 1);
  // For values that are never negative.
  void raise(std::string_view tag, const Tensor& value);
  void set(std::string_view tag, const Tensor& value);
  // Throws NumericError, naming `subject`, unless the value is finite. On the CPU it does so at
  // once, and on a device `report` does.
  void require_finite(const Tensor& value, std::string_view subject);

  // Ends a round: moves all to `metrics`, in one download.
  void report(Metrics& metrics);

 private:
  enum class Kind : std::uint8_t { mean, highest, last, check };
  struct Slot {
    std::string tag;
    Kind kind = Kind::mean;
    std::int64_t count = 0;
    // One of the two is used. The second is an element of `device_totals_`.
    double total = 0;
    Tensor device_total;
  };

  // Counts the value.
  Slot& slot_for(std::string_view tag, Kind kind, const Tensor& value);

  std::vector<Slot> slots_;
  Tensor device_totals_;
};

}  // namespace hone
