#include "core/io/text_file.hpp"

#include <iconv.h>

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/os/os.hpp"

namespace hone {
namespace {

// UTF-16 shows by its byte-order mark. Release 0.1 also reads settings, suites and logs in UTF-16
// without one, as `iconv -t UTF-16BE` writes it. They start with an ASCII character, and so with a
// zero byte on one side.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 2) {
    return nullptr;
  }
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) {
    return "UTF-16LE";
  }
  return bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0) ? "UTF-16BE" : nullptr;
}

bool convert_to_utf8(std::string& text, const char* encoding) {
  std::string converted(2 * text.size(), '\0');
  char* from = text.data();
  char* to = converted.data();
  std::size_t unread = text.size();
  std::size_t room = converted.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return false;
  }
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  converted.resize(converted.size() - room);
  text = std::move(converted);
  return unread == 0;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path, std::uint64_t largest) {
  std::string text = os::read_file(path, largest);
  if (const char* encoding = wide_encoding(text); encoding && !convert_to_utf8(text, encoding)) {
    throw InputError(concat("cannot read ", quote(path.string()), ": it is not a text file"));
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::size_t kept = 0;
  for (std::size_t i = text.starts_with(byte_order_mark) ? 3 : 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') {
      text[kept++] = text[i] == '\r' ? '\n' : text[i];
    }
  }
  text.resize(kept);
  return text;
}

}  // namespace hone
