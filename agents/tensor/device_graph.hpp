#pragma once

// What a device offers for recording its operations once and launching them together.

#include <c10/core/DeviceType.h>

#include <functional>
#include <memory>

namespace hone {

// A CUDA graph, or its like. Each method throws where the device refuses.
class DeviceGraph {
 public:
  virtual ~DeviceGraph() = default;

  // Between these two, the operations on the calling thread's stream are recorded and not run.
  // That stream is not the default one.
  virtual void begin_capture() = 0;
  virtual void end_capture() = 0;
  // Queues the operations on the calling thread's stream.
  virtual void replay() = 0;
};

// Throws std::runtime_error if this build has no graphs for such a device.
std::unique_ptr<DeviceGraph> make_device_graph(c10::DeviceType type);

// For a device that a program has added to LibTorch. Call it before any agent is made.
void offer_graphs(std::function<std::unique_ptr<DeviceGraph>()> make);

}  // namespace hone
