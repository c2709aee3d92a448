#pragma once

#include "agents/export/program.hpp"

namespace hone {

// These give a file's contents. `source` is any text.
std::string to_onnx(const Program& program, const std::string& source);
// `prefix` is a C identifier, and the program has no convolution.
std::string to_c_header(const Program& program, const std::string& prefix,
                        const std::string& source);

}  // namespace hone
