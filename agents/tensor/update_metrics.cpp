#include "agents/tensor/update_metrics.hpp"

#include <ATen/ops/zeros.h>

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/tensor/transfer.hpp"
#include "core/base/text.hpp"

namespace hone {
namespace {

void refuse_unless_finite(double number, std::string_view subject) {
  if (!std::isfinite(number)) {
    throw NumericError(concat(subject, " is NaN or infinite"));
  }
}

}  // namespace

UpdateMetrics::Slot& UpdateMetrics::slot_for(std::string_view tag, Kind kind, const Tensor& value) {
  auto slot = std::ranges::find(slots_, tag, &Slot::tag);
  if (slot == slots_.end()) {
    slot = slots_.insert(slot, {std::string(tag), kind});
  }
  if (!value.is_cpu() && !slot->device_total.defined()) {
    constexpr std::int64_t most_tags = 64;
    if (!device_totals_.defined()) {
      device_totals_ = at::zeros({most_tags}, at::dtype(at::kDouble).device(value.device()));
    }
    slot->device_total = device_totals_[slot - slots_.begin()];
  }
  on_every_run([this, index = slot - slots_.begin()] { ++slots_[index].count; });
  return *slot;
}

void UpdateMetrics::add(std::string_view tag, const Tensor& value, double factor) {
  Slot& slot = slot_for(tag, Kind::mean, value);
  if (value.is_cpu()) {
    slot.total += factor * number_of(value);
  } else {
    slot.device_total.add_(value.detach(), factor);
  }
}

void UpdateMetrics::raise(std::string_view tag, const Tensor& value) {
  Slot& slot = slot_for(tag, Kind::highest, value);
  if (value.is_cpu()) {
    slot.total = std::max(slot.total, number_of(value));
  } else {
    slot.device_total.clamp_min_(value.detach());
  }
}

void UpdateMetrics::set(std::string_view tag, const Tensor& value) {
  Slot& slot = slot_for(tag, Kind::last, value);
  if (value.is_cpu()) {
    slot.total = number_of(value);
  } else {
    slot.device_total.copy_(value.detach());
  }
}

// A sum is finite only if all its terms are.
void UpdateMetrics::require_finite(const Tensor& value, std::string_view subject) {
  if (value.is_cpu()) {
    refuse_unless_finite(number_of(value), subject);
  } else {
    slot_for(subject, Kind::check, value).device_total.add_(value.detach());
  }
}

void UpdateMetrics::report(Metrics& metrics) {
  const auto is_waiting = [](const Slot& slot) {
    return slot.count > 0 && slot.device_total.defined();
  };
  if (std::ranges::any_of(slots_, is_waiting)) {
    Downloads download;
    download.start(device_totals_);
    device_totals_.zero_();
    const Tensor& totals = download.take()[0];
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      slots_[i].total += elements<double>(totals)[i];
    }
  }
  for (Slot& slot : slots_) {
    const std::int64_t count = std::exchange(slot.count, 0);
    const double total = std::exchange(slot.total, 0);
    if (count == 0) {
      continue;
    }
    switch (slot.kind) {
      case Kind::mean:
        metrics.add_sum(slot.tag, total, count);
        break;
      case Kind::highest:
        metrics.raise(slot.tag, total);
        break;
      case Kind::last:
        metrics.set(slot.tag, total);
        break;
      case Kind::check:
        refuse_unless_finite(total, slot.tag);
        break;
    }
  }
}

}  // namespace hone
