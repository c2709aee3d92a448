#pragma once

#include <c10/core/Device.h>

#include <vector>

#include "agents/tensor/device_graph.hpp"

namespace hone {

// A function as a device replays it: one or more graphs, each followed by work for the host.
class Recording {
 public:
  // Calls `body` and runs none of its operations. Throws if the device refuses one of them.
  Recording(c10::Device device, const std::function<void()>& body);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  void replay();

  // The one that the calling thread is making, or null.
  static Recording* in_progress() { return current; }
  // These two are for the functions below.
  void add_host_work(std::function<void()> work);
  void next_graph();

 private:
  struct Part {
    std::unique_ptr<DeviceGraph> graph;
    std::vector<std::function<void()>> host_work;
    bool is_whole = false;
  };

  void begin_part();
  void end_part();
  void abandon();

  static thread_local constinit Recording* current;

  c10::DeviceType type_;
  std::vector<Part> parts_;
  bool is_capturing_ = false;
};

// Host code in a function that may be recorded, which must run each time that the function does.
// It runs at once, or in a replay after the launch of the graph that it came up in. So it may wait
// for the device, and it must own or outlive all that it refers to.
template <class Work>
void on_every_run(Work work) {
  if (Recording* recording = Recording::in_progress()) {
    recording->add_host_work(std::move(work));
  } else {
    work();
  }
}

// In a recording, later operations are launched only after the host work so far.
inline void end_graph() {
  if (Recording* recording = Recording::in_progress()) {
    recording->next_graph();
  }
}

}  // namespace hone
