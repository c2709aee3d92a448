#include "agents/tensor/device_call.hpp"

#include <bit>

#include "core/base/text.hpp"

namespace hone {
namespace {

constexpr int warm_up_calls = 2;

// 1, 2, 3, 4, 6, 8, 12, 16 and so on.
std::int64_t padded_rows(std::int64_t rows) {
  const auto step = std::max<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(rows)) / 2, 1);
  return (rows + step - 1) / step * step;
}

}  // namespace

void DeviceCall::run(UploadBlock::Tensors inputs, int branch,
                     const std::function<void(const UploadBlock&)>& body) {
  Variant& variant = variant_for(inputs, branch);
  variant.block.fill(inputs);
  limit_pinned_memory(variant.block.bytes());
  const auto call = [&] {
    const TorchScope scope = engine_.scope();
    body(variant.block);
  };
  if (std::exchange(variant.caller, std::this_thread::get_id()) != std::this_thread::get_id()) {
    variant.direct_calls = 0;
  }
  if (engine_.uses_graphs() && !variant.recording && variant.direct_calls++ >= warm_up_calls) {
    record(variant, call);
  }
  if (engine_.uses_graphs() && variant.recording) {
    variant.recording->replay();
    ++engine_.graphs->replays;
    return;
  }
  if (!engine_.uses_graphs()) {  // after a failure, the memory of other graphs may be needed
    std::ranges::for_each(variants_, [](Variant& each) { each.recording.reset(); });
  }
  call();
}

// Each upload holds pinned memory until the device reaches it. So a host that is far ahead with
// large ones waits, while the device still has work.
void DeviceCall::limit_pinned_memory(std::int64_t bytes) {
  constexpr std::int64_t most_bytes = 256 << 20;
  constexpr std::int64_t negligible_bytes = 256 << 10;
  if (bytes < negligible_bytes) {
    return;
  }
  const c10::impl::VirtualGuardImpl device(engine_.device.type());
  uploads_.emplace_back(device.type()).record(device.getStream(engine_.device));
  if (std::ssize(uploads_) > std::max<std::int64_t>(most_bytes / bytes, 2)) {
    uploads_.front().synchronize();
    uploads_.erase(uploads_.begin());
  }
}

DeviceCall::Variant& DeviceCall::variant_for(UploadBlock::Tensors inputs, int branch) {
  std::optional<std::int64_t> rows;
  if (rows_ != Rows::exact) {
    rows = std::max(padded_rows(inputs[0]->size(0)), least_rows_);
    least_rows_ = rows_ == Rows::growing ? *rows : 0;
  }
  const auto found = std::ranges::find_if(variants_, [&](const Variant& variant) {
    return variant.branch == branch && variant.block.fits(inputs, rows);
  });
  if (found != variants_.end()) {
    return *found;
  }
  variants_.push_back({branch, UploadBlock(inputs, engine_.device, rows)});
  return variants_.back();
}

// A capture runs nothing, so after a failure the function can still be called directly.
void DeviceCall::record(Variant& variant, const std::function<void()>& body) const {
  try {
    variant.recording = std::make_unique<Recording>(engine_.device, body);
  } catch (const std::exception& error) {
    if (!engine_.graphs->failed.exchange(true)) {
      warn(
          concat("going on without CUDA graphs, which is slower, since one could not be captured: ",
                 split(error.what(), '\n')[0]));
    }
  }
}

}  // namespace hone
