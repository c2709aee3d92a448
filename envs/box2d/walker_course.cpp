#include "envs/box2d/walker_course.hpp"

namespace hone {
namespace {

// Lays the course down in stretches: grass, and on the hardcore course an obstacle between each
// two.
class CourseBuilder {
 public:
  explicit CourseBuilder(Rng& rng) : rng_(rng) {}

  WalkerCourse build(bool hardcore) {
    add_grass(WalkerCourse::level_points);
    while (!is_full()) {
      if (hardcore) {
        add_obstacle();
      }
      add_point(height_);  // grass starts level with what came before
      add_grass(4 + rng_.below(5));
    }
    return std::move(course_);
  }

 private:
  static constexpr double stride = WalkerCourse::stride;

  int count() const { return static_cast<int>(course_.surface.size()); }
  bool is_full() const { return count() == WalkerCourse::points; }

  void add_point(double height) {
    height_ = height;
    if (!is_full()) {
      course_.surface.push_back({count() * stride, height});
    }
  }

  // A random walk of the slope, pulled back towards the starting height.
  void add_grass(int points) {
    for (int i = 0; i < points; ++i) {
      const double gap = WalkerCourse::start_height - height_;
      slope_ = 0.8 * slope_ + (gap > 0 ? 0.01 : 0) - (gap < 0 ? 0.01 : 0);
      if (count() > WalkerCourse::level_points) {
        slope_ += physics::pixel * rng_.uniform(-1, 1);
      }
      add_point(height_ + slope_);
    }
  }

  void add_obstacle() {
    const Point at{count() * stride, height_};
    const int kind = rng_.below(3);
    if (kind == 0) {
      add_stump(at);
    } else if (kind == 1) {
      add_stairs(at);
    } else {
      add_pit(at);
    }
  }

  // In strides from `at`.
  void add_block(Point at, const Rect& block) {
    course_.blocks.push_back({at.x + block.x * stride, at.y + block.y * stride,
                              block.width * stride, block.height * stride});
  }

  void add_stump(Point at) {
    const int size = 1 + rng_.below(2);
    add_block(at, {0, 0, 1.0 * size, 1.0 * size});
    for (int i = 0; i < size; ++i) {
      add_point(at.y);
    }
  }

  // The surface runs as a ramp underneath the treads.
  void add_stairs(Point at) {
    constexpr int tread = 4;
    const int rise = rng_.below(2) == 0 ? 1 : -1;
    const int treads = 3 + rng_.below(2);
    for (int i = 0; i < treads; ++i) {
      add_block(at, {1.0 * i * tread, i * rise - 1.0, tread, 1});
    }
    add_point(at.y);
    for (int i = 1; i < treads * tread; ++i) {
      add_point(at.y + stride * rise * (i - rise) / tread);
    }
  }

  void add_pit(Point at) {
    constexpr double depth = 4;
    const int width = 3 + rng_.below(2);
    add_block(at, {0, -depth, 1, depth});
    add_block(at, {1.0 * width, -depth, 1, depth});
    add_point(at.y);
    for (int i = 0; i < width; ++i) {
      add_point(at.y - depth * stride);
    }
    add_point(at.y);
  }

  Rng& rng_;
  WalkerCourse course_;
  double height_ = WalkerCourse::start_height;
  double slope_ = 0;  // m per point
};

}  // namespace

WalkerCourse make_walker_course(bool hardcore, Rng& rng) {
  return CourseBuilder(rng).build(hardcore);
}

}  // namespace hone
