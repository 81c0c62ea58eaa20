// The two things that an index asks of the file system.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sszsl {

using Sink = std::function<void(std::string_view)>;

// Maps a whole file for reading. The caller unmaps it, unless it is empty.
std::string_view map_file(const std::string& path);

// Gives `write` a sink, and puts the result at `path` only once it is whole and on the disk. A file that is there
// keeps its permissions, and a link to it stays a link.
void replace_file(const std::string& path, const std::function<void(const Sink&)>& write);

}  // namespace sszsl
