#include "runtime/bootstrap/Switchboard.h"

#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/PerProcess.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <thread>

namespace ccc {

using namespace std::chrono_literals;

Switchboard &Switchboard::ofThisProcess() { return perProcess<Switchboard>(); }

void Switchboard::guardAgainstForks() {
  static thread_local Switchboard *forking = nullptr;
  auto before = [] {
    forking = &ofThisProcess();
    forking->mutex.lock();
  };
  auto inParent = [] { forking->mutex.unlock(); };
  auto inChild = [] {
    for (auto [owner, mesh] : forking->meshes)
      mesh->closeSockets();
    forking->meshes.clear();
    forking->poller.reset();
    forking->disconnectWithheld();
    forking->mutex.unlock();
  };
  pthread_atfork(before, inParent, inChild);
}

/// 0 if it is no socket.
static ino_t inodeOfSocket(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode)
             ? status.st_ino
             : 0;
}

void Switchboard::withholdFromChildren(int socket) {
  if (ino_t inode = inodeOfSocket(socket))
    withheld[socket] = inode;
}

void Switchboard::disconnectWithheld() const {
  if (withheld.empty())
    return;
  // Their owners may yet close them, so the numbers must stay taken.
  FileDescriptor standIn(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (auto [descriptor, inode] : withheld)
    if (inodeOfSocket(descriptor) == inode)
      dup3(standIn.get(), descriptor, O_CLOEXEC);
}

Switchboard::Switchboard() {
  [[maybe_unused]] static bool isGuarded = (guardAgainstForks(), true);
}

Result<uint32_t> Switchboard::add(Mesh &mesh) {
  if (!poller) {
    auto opened = Poller::open();
    if (!opened)
      return tl::unexpected(opened.error());
    poller = std::move(*opened);
  }
  meshes[++lastOwner] = &mesh;
  return lastOwner;
}

void Switchboard::remove(uint32_t owner) {
  if (meshes.erase(owner) != 0 && meshes.empty())
    std::exchange(poller, nullptr)->wake();
}

bool Switchboard::isIdle() {
  std::lock_guard lock(mutex);
  return meshes.empty();
}

bool Switchboard::serve(Clock::time_point deadline) {
  std::unique_lock lock(mutex);
  std::shared_ptr<Poller> held = poller;
  if (!held)
    return false;
  lock.unlock();
  std::vector<Token> tokens = held->wait(deadline);
  lock.lock();
  // All that came in together goes out together.
  std::set<Mesh *> served;
  for (Token token : tokens) {
    if (auto found = meshes.find(token.owner); found != meshes.end()) {
      found->second->serve(token.item);
      served.insert(found->second);
    }
  }
  for (Mesh *mesh : served)
    mesh->settle();
  return std::exchange(hasInquiry, false);
}

void Switchboard::tick() {
  std::lock_guard lock(mutex);
  for (auto [owner, mesh] : meshes)
    mesh->tick();
}

void Switchboard::wake() {
  std::lock_guard lock(mutex);
  if (poller)
    poller->wake();
}

void Switchboard::announceExit() {
  bool hasBegun = false;
  for (auto end = Clock::now() + Mesh::kLongestHandover; Clock::now() < end;
       std::this_thread::sleep_for(200us)) {
    // A signal handler may have called exit() while this thread held the lock.
    std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock)
      continue;
    if (!std::exchange(hasBegun, true))
      for (auto [owner, mesh] : meshes)
        mesh->beginLeaving(/*inExit=*/true);
    if (std::ranges::none_of(meshes, [](const auto &entry) {
          return entry.second->isHandingOver();
        }))
      return;
  }
}

} // namespace ccc
