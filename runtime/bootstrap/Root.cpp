#include "runtime/bootstrap/Root.h"

#include "runtime/bootstrap/Wire.h"

namespace ccc {

static constexpr uint32_t kAcceptorItem = 0, kDoorItem = 1;
static constexpr std::chrono::hours kLongestWait{1};

std::string doorOf(const JobKey &key) { return key.name + "-root"; }

Result<Interfaces> interfacesFor(const JobKey &key, std::string_view filter) {
  if (key.rootKind != RootKind::Local)
    return Interfaces::list(filter);
  // A filter that admits nothing is a mistake wherever the job runs.
  if (!filter.empty())
    if (Result<Interfaces> chosen = Interfaces::list(filter); !chosen)
      return chosen;
  return Interfaces::list("=lo");
}

Root::Root(JobKey key, Acceptor acceptor, const Poller &poller, uint32_t owner)
    : key(std::move(key)), acceptor(std::move(acceptor)), poller(poller),
      owner(owner), lastItem(kDoorItem), process(getpid()) {}

Result<std::unique_ptr<Root>> Root::open(const JobKey &key,
                                         std::string_view interfaces,
                                         const Poller &poller, uint32_t owner) {
  Result<std::optional<Listener>> door = std::nullopt;
  if (key.rootKind != RootKind::FirstRank)
    door = Listener::open(doorOf(key));
  if (!door)
    return tl::unexpected(door.error());
  if (!*door && key.rootKind == RootKind::Local)
    return nullptr;
  // The host that the ranks were given need not be on a chosen interface.
  if (key.rootKind == RootKind::FirstRank)
    interfaces = "";
  auto acceptor = interfacesFor(key, interfaces).and_then([&](Interfaces own) {
    return Acceptor::open(std::move(own), key.root.port);
  });
  if (!acceptor)
    return tl::unexpected(acceptor.error());
  std::unique_ptr<Root> root(
      new Root(key, std::move(*acceptor), poller, owner));
  root->door = std::move(*door);
  Status status = root->acceptor.watch(poller.watch({owner, kAcceptorItem}));
  if (status && root->door)
    status = poller.add(root->door->descriptor(), {owner, kDoorItem});
  return status.map([&] { return std::move(root); });
}

Root::~Root() {
  if (!door || process != getpid())
    return;
  poller.remove(door->descriptor());
  door->close();
}

void Root::serve(uint32_t item) {
  if (item == kAcceptorItem)
    acceptNodes();
  else if (item == kDoorItem)
    answerDoor();
  else
    registrar.serve(item);
}

void Root::acceptNodes() {
  auto fail = [&](const Error &error) {
    registrar.fail({error.code, concat("the job's root ", error.message)}, {});
  };
  auto admitted =
      acceptor.advance([&](const Hello &hello) -> std::optional<std::string> {
        if (hello.job != key.name)
          return std::nullopt;
        return key.secret;
      });
  if (!admitted)
    return fail(admitted.error());
  for (Admitted &node : *admitted) {
    uint32_t item = ++lastItem;
    auto socket =
        FramedSocket::open(std::move(node.socket), poller.watch({owner, item}),
                           kLongestControlMessage);
    if (socket)
      registrar.admit(item, std::move(*socket));
    else
      fail(socket.error());
  }
}

void Root::answerDoor() {
  constexpr int kKnocksPerCall = 64;
  for (int knock = 0; door && knock < kKnocksPerCall; ++knock) {
    Result<std::optional<Connection>> visitor = door->accept();
    if (!visitor || !*visitor)
      return;
    if (!(*visitor)->peerIsSameUser())
      continue;
    if (key.rootKind == RootKind::Local)
      (*visitor)->send(contact().encode());
    else
      isSpent = true;
  }
}

void Root::tick() {
  if (acceptor.deadline() <= Clock::now())
    acceptNodes();
  registrar.tick();
}

bool Root::isDone() const {
  return !isInUse() && (isSpent || registrar.hasStartedAJob() ||
                        Clock::now() > opened + kLongestWait);
}

} // namespace ccc
