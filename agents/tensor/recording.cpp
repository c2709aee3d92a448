#include "agents/tensor/recording.hpp"

#include <c10/core/StreamGuard.h>
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <unordered_map>

#include "agents/tensor/torch_scope.hpp"

namespace hone {
namespace {

// LibTorch makes and destroys one graph at a time.
std::mutex capture_mutex;

// Only captures use it. All real work, replays included, stays in order on the caller's stream.
c10::Stream capture_stream(c10::Device device) {
  static std::unordered_map<c10::Device, c10::Stream> streams;
  if (!streams.contains(device)) {
    streams.emplace(device, c10::impl::VirtualGuardImpl(device.type()).getNewStream(device));
  }
  return streams.at(device);
}

}  // namespace

thread_local constinit Recording* Recording::current = nullptr;

Recording::Recording(c10::Device device, const std::function<void()>& body) : type_(device.type()) {
  const std::scoped_lock lock(capture_mutex);
  const c10::StreamGuard stream(capture_stream(device));
  current = this;
  const auto done = c10::make_scope_exit([] { current = nullptr; });
  try {
    begin_part();
    body();
    end_part();
  } catch (...) {
    abandon();
    throw;
  }
}

Recording::~Recording() {
  const std::scoped_lock lock(capture_mutex);
  parts_.clear();
}

void Recording::replay() {
  for (const Part& part : parts_) {
    part.graph->replay();
    for (const std::function<void()>& work : part.host_work) {
      work();
    }
  }
}

void Recording::add_host_work(std::function<void()> work) {
  parts_.back().host_work.push_back(std::move(work));
}

void Recording::next_graph() {
  end_part();
  begin_part();
}

void Recording::begin_part() {
  parts_.push_back({make_device_graph(type_)});
  parts_.back().graph->begin_capture();
  is_capturing_ = true;
}

void Recording::end_part() {
  const QuietTorch quiet;  // it warns of a graph that is empty
  is_capturing_ = false;
  parts_.back().graph->end_capture();
  parts_.back().is_whole = true;
}

// The stream must leave its capture. Where that fails too, LibTorch's allocator may still refer to
// the graph, which is therefore kept for good. Any other gives its memory back.
void Recording::abandon() {
  static auto* const spoilt = new std::vector<std::unique_ptr<DeviceGraph>>;
  try {
    if (is_capturing_) {
      end_part();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error says why
  }
  if (!parts_.empty() && !parts_.back().is_whole) {
    spoilt->push_back(std::move(parts_.back().graph));
  }
  parts_.clear();
}

}  // namespace hone
