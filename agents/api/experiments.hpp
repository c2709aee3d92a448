#pragma once

// Experiments as the command line and `Session` set them up: with every setting at its default,
// with run folders allowed as a game's opponents, and with LibTorch's settings held for each call
// of the agent.

#include "core/run/experiment.hpp"

namespace hone {

// Of a built-in agent, with its preset. Throws InputError if there is none of that name.
std::unique_ptr<Experiment> make_experiment(std::string_view agent_name,
                                            Experiment::Named<EnvFactory> env);
// `preset` is JSON that lives for good, or empty.
std::unique_ptr<Experiment> make_experiment(std::string agent_name,
                                            std::unique_ptr<AgentFactory> agent,
                                            Experiment::Named<EnvFactory> env,
                                            std::string_view preset = "");

}  // namespace hone
