#include "runtime/comm/TraceFile.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/PerProcess.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include <filesystem>
#include <map>

namespace ccc {
namespace {

constexpr uint64_t kLongestTrace = 256 << 20;
constexpr std::string_view kTraceEnd = "\n]\n";

struct TraceFiles {
  std::mutex mutex;
  std::map<std::string, TraceFile> byPath;
};

/// Perfetto wants a positive number of 32 bits.
uint32_t traceIdOf(const std::string &name) {
  return std::hash<std::string>()(name) % (INT32_MAX - 1) + 1;
}

/// Readers keep microseconds in a double, which has no room for the whole date.
std::chrono::nanoseconds offsetToSharedTime() {
  constexpr std::chrono::seconds kEra{1 << 20};
  return std::chrono::system_clock::now().time_since_epoch() % kEra -
         Clock::now().time_since_epoch();
}

/// Past the second, a write raises SIGXFSZ.
uint64_t traceLimit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return std::min<uint64_t>(kLongestTrace, limit.rlim_cur);
}

} // namespace

Result<TraceFile *> TraceFile::open(const std::string &folder) {
  std::string path =
      concat(folder, "/ccc-", hostName(), '-', getpid(), ".json");
  auto &files = perProcess<TraceFiles>();
  std::lock_guard lock(files.mutex);
  if (auto known = files.byPath.find(path); known != files.byPath.end())
    return &known->second;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  FileDescriptor file(
      ::open(path.c_str(),
             O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!file)
    return makeError(cccInvalidUsage,
                     "CCC_TRACE must be a folder to write in: ", path, ": ",
                     describeErrno(error ? error.value() : errno));
  return &files.byPath.try_emplace(path, path, std::move(file)).first->second;
}

TraceFile::TraceFile(std::string path, FileDescriptor file)
    : path(std::move(path)), process(traceIdOf(concat(hostName(), getpid()))),
      offset(offsetToSharedTime()), file(std::move(file)) {
  append(concat("[\n", R"({"ph":"M","name":"process_name","pid":)", process,
                R"(,"args":{"name":)",
                quote(concat("host ", hostName(), ", pid ", getpid())), "}}"));
}

std::string TraceFile::quote(std::string_view text) {
  using Json = nlohmann::json;
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

uint32_t TraceFile::addTrack(std::string_view name, std::string &events) {
  // Tracks are shown in the order of their numbers.
  uint32_t track =
      process / 2 + tracks.fetch_add(1, std::memory_order_relaxed) + 1;
  events +=
      concat(",\n", R"({"ph":"M","name":"thread_name","pid":)", process,
             R"(,"tid":)", track, R"(,"args":{"name":)", quote(name), "}}");
  return track;
}

void TraceFile::addEvent(char phase, uint32_t track, Clock::time_point time,
                         std::string_view fields, std::string &events) const {
  int64_t nanoseconds = (time.time_since_epoch() + offset).count();
  events += concat(",\n", R"({"ph":")", phase, R"(","pid":)", process,
                   R"(,"tid":)", track, R"(,"ts":)", nanoseconds / 1000, '.',
                   concat(1000 + nanoseconds % 1000).substr(1), fields, '}');
}

void TraceFile::append(std::string events) {
  std::lock_guard lock(mutex);
  if (events.empty() || hasEnded())
    return;
  auto writeAtEnd = [this](std::string_view bytes) {
    errno = ENOSPC;
    return retryInterrupted([&] {
             return pwrite(file.get(), bytes.data(), bytes.size(),
                           static_cast<off_t>(length));
           }) == std::ssize(bytes);
  };
  events += kTraceEnd;
  std::string problem;
  if (length + events.size() > traceLimit()) {
    problem = concat("it may have only ", traceLimit(), " bytes");
  } else if (writeAtEnd(events)) {
    length += events.size() - kTraceEnd.size();
    return;
  } else {
    problem = describeErrno(errno);
    if (length != 0 && writeAtEnd(kTraceEnd))
      std::ignore =
          ftruncate(file.get(), static_cast<off_t>(length + kTraceEnd.size()));
  }
  ended.store(true, std::memory_order_relaxed);
  log(LogLevel::Warn, "the trace ", path, " ends here: ", problem);
}

} // namespace ccc
