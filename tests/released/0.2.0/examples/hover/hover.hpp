#pragma once

// A Box2D task: a craft with two rotors flies to a ring and stays there.

#include <box2d/box2d.h>

#include <algorithm>
#include <cmath>
#include <hone/core/env_factory.hpp>
#include <hone/core/scene.hpp>
#include <memory>

class Hover final : public hone::Env {
 public:
  struct Options {
    double gravity = 9.8;

    void declare(hone::Settings& settings) {
      settings.add("gravity", gravity, "In m/s²").between(1, 15);
    }
  };

  explicit Hover(const Options& options) : options_(options) {}

  hone::EnvSpec spec() const override {
    hone::EnvSpec spec;
    spec.observation = hone::Space::uniform_box(-INFINITY, INFINITY, {6});
    spec.action = hone::Space::uniform_box(-1, 1, {2});
    spec.max_episode_steps = 200;
    spec.frames_per_second = 1 / step_seconds;
    spec.action_names = {"left rotor", "right rotor"};
    return spec;
  }

  // A new world each time, so that nothing survives from the last episode.
  void reset(std::uint64_t seed, std::span<float> obs) override {
    hone::Rng rng(seed);
    world_ = std::make_unique<b2World>(b2Vec2(0, static_cast<float>(-options_.gravity)));
    b2BodyDef body;
    body.type = b2_dynamicBody;
    body.position.x = static_cast<float>(rng.uniform(-2, 2));
    body.position.y = static_cast<float>(rng.uniform(-2, 2));
    body.linearDamping = 0.5F;
    body.angularDamping = 4;
    craft_ = world_->CreateBody(&body);
    b2PolygonShape frame;
    frame.SetAsBox(arm_metres, 0.06F);
    craft_->CreateFixture(&frame, 1 / (2 * arm_metres * 0.12F));  // 1 kg
    thrust_ = {};
    observe(obs);
  }

  hone::StepResult step(hone::Action action, std::span<float> obs) override {
    for (int side = 0; side < 2; ++side) {
      thrust_[side] = 5 + 3 * action[side];  // newtons
      craft_->ApplyForce(craft_->GetWorldVector({0, thrust_[side]}),
                         craft_->GetWorldPoint({rotor_x(side), 0}), true);
    }
    world_->Step(step_seconds, 6, 2);
    observe(obs);
    const float distance = craft_->GetPosition().Length();
    const bool lost = distance > 4.5F || std::abs(craft_->GetAngle()) > 1.5F;
    return {.reward = lost ? 0 : std::exp(-distance), .terminated = lost};
  }

  // The success rate is logged unasked, and the distance with run.info_keywords=["distance"].
  void write_step_info(hone::StepInfo& info) const override {
    const float distance = craft_->GetPosition().Length();
    info.set("distance", distance);
    info.set("is_success", distance < 0.75F ? 1 : 0);
  }

  void draw(hone::Scene& scene) const override {
    const auto at = [this](float x, float y) {
      const b2Vec2 point = craft_->GetWorldPoint({x, y});
      return hone::Point{point.x, point.y};
    };
    scene.view = {-4.5, -3, 9, 6};
    scene.background = hone::Color::hex(0x16202e);
    scene.add(hone::Disc{{0, 0}, 0.75, hone::Color::hex(0x3fb8a0)});
    scene.add(hone::Disc{{0, 0}, 0.69, scene.background});
    for (int side = 0; side < 2; ++side) {
      const float x = rotor_x(side);
      scene.add(hone::Polygon{{at(x - 0.1F, 0), at(x + 0.1F, 0), at(x, -0.1F * thrust_[side])},
                              hone::Color::hex(0xf2a541)});
    }
    scene.add(
        hone::Line{{at(-arm_metres, 0), at(arm_metres, 0)}, hone::Color::hex(0xeeeeee), 0.14});
  }

 private:
  static constexpr float step_seconds = 1.0F / 30;
  static constexpr float arm_metres = 0.5F;

  static float rotor_x(int side) { return side == 0 ? -0.4F : 0.4F; }

  void observe(std::span<float> obs) const {
    const b2Vec2 place = craft_->GetPosition();
    const b2Vec2 speed = craft_->GetLinearVelocity();
    std::ranges::copy(std::array{place.x, place.y, speed.x, speed.y, craft_->GetAngle(),
                                 craft_->GetAngularVelocity()},
                      obs.begin());
  }

  Options options_;
  std::unique_ptr<b2World> world_;
  b2Body* craft_ = nullptr;
  std::array<float, 2> thrust_{};
};

using HoverFactory = hone::EnvFactoryWith<Hover, Hover::Options>;
