#include "runtime/bootstrap/Mesh.h"

#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Switchboard.h"
#include "runtime/bootstrap/Tree.h"
#include "runtime/bootstrap/Wire.h"

namespace ccc {

Mesh::Mesh(Member &member, MeshSettings settings)
    : member(member), switchboard(Switchboard::ofThisProcess()),
      settings(std::move(settings)), rank(member.rank()),
      ranks(member.board().ranks()), bulletin(ranks) {}

Result<std::unique_ptr<Mesh>> Mesh::open(Member &member,
                                         MeshSettings settings) {
  std::unique_ptr<Mesh> mesh(new Mesh(member, std::move(settings)));
  std::lock_guard lock(mesh->switchboard.mutex);
  return mesh->switchboard.add(*mesh)
      .and_then([&](uint32_t owner) {
        mesh->owner = owner;
        return Acceptor::open(mesh->settings.interfaces);
      })
      .and_then([&](Acceptor opened) {
        return mesh->acceptor.emplace(std::move(opened))
            .watch(mesh->switchboard.watch({mesh->owner, 0}));
      })
      .map([&] { return std::move(mesh); });
}

Mesh::~Mesh() {
  std::lock_guard lock(switchboard.mutex);
  closeSockets();
  switchboard.remove(owner);
}

void Mesh::closeSockets() {
  acceptor.reset();
  links.clear();
  calls.clear();
  meetings = {};
}

Contact Mesh::contact() const {
  std::lock_guard lock(switchboard.mutex);
  return acceptor ? acceptor->contact() : Contact();
}

std::string Mesh::describe(uint32_t peer) const {
  return knownRoster ? knownRoster->describe(peer) : concat("rank ", peer);
}

void Mesh::announce(News news, const Link *source) {
  news = bulletin.learn(std::move(news));
  if (news.empty())
    return;
  // A job that fails just after its start has still started.
  if (news.startRounds != 0) {
    member.board().start(news.startRounds);
    ++news.startRounds;
  }
  if (news.failure)
    member.failOnThisNode(*news.failure);
  if (news.inquiry != 0) {
    lastInquiry = Clock::now();
    switchboard.noteInquiry();
  }
  // Relaxed: see `noticesHeard`.
  noticeCount.fetch_add(news.notices.size(), std::memory_order_relaxed);
  mayLackLinks |= !news.died.empty();
  if (!news.left.empty() || !news.exiting.empty()) {
    mayLackLinks = true;
    lastRepair = Clock::now();
  }
  for (auto &[item, link] : links)
    if (&link != source)
      link.unsent.add(news);
  member.doorbell().wake();
}

void Mesh::announceBoard() {
  if (!bulletin.hasStarted() && member.board().phase() == JobPhase::Started)
    announce({.startRounds = member.board().startRounds()});
  if (member.board().failed() && !bulletin.hasFailed())
    announce({.failure = member.board().failure()});
}

void Mesh::fail(const Error &error) {
  member.failOnThisNode(error);
  announceBoard();
}

void Mesh::spreadBoard() {
  std::lock_guard lock(switchboard.mutex);
  announceBoard();
  settle();
}

bool Mesh::hear(Link &link, std::string_view message) {
  Reader reader(message);
  Say say{};
  uint32_t number = 0;
  std::string_view bytes;
  if (!reader.get(say))
    return false;
  if (say == Say::News) {
    std::optional<News> news;
    if (reader.get(bytes))
      news = News::decode(bytes, ranks);
    if (news)
      announce(std::move(*news), &link);
    return news.has_value();
  }
  if (say == Say::Whisper)
    return reader.get(link.whispered);
  if (!reader.get(number))
    return false;
  switch (say) {
  case Say::Roster:
    return reader.get(bytes) && takeRoster(bytes, number);
  case Say::Ready:
    rounds = std::max(rounds, number);
    ++readyChildren;
    return true;
  case Say::TakeOver:
    answerHandover(link, number);
    return true;
  case Say::Taken:
    if (isHandingOver() && number == custody)
      setStage(kHandedOver);
    return true;
  case Say::Declined:
    link.hasDeclined = true;
    return true;
  default:
    return false;
  }
}

// Start-up.

bool Mesh::takeRoster(std::string_view bytes, uint32_t after) {
  if (knownRoster)
    return true;
  knownRoster = Roster::decode(bytes, ranks);
  rounds = after;
  if (knownRoster)
    dialNeighbours(/*alsoLower=*/true);
  return knownRoster.has_value();
}

bool Mesh::spreadRoster(std::string_view bytes) {
  std::lock_guard lock(switchboard.mutex);
  bool isWellFormed = takeRoster(bytes, 1);
  settle();
  return isWellFormed;
}

bool Mesh::hasRoster() const {
  std::lock_guard lock(switchboard.mutex);
  return knownRoster.has_value();
}

void Mesh::reportReadiness() {
  std::vector<uint32_t> neighbours =
      neighboursOf(rank, ranks, [](uint32_t) { return false; });
  if (readyChildren + (rank == 0 ? 0 : 1) < neighbours.size())
    return;
  if (rank == 0) {
    isReady = true;
    announceBoard();
    if (!bulletin.hasFailed())
      announce({.startRounds = rounds});
    return;
  }
  for (auto &[item, link] : links)
    if (link.peer == neighbours.back() && !std::exchange(isReady, true))
      send(link, encode(Say::Ready, rounds + 1));
}

// Leaving.

bool Mesh::isHandingOver() const {
  // Relaxed: the switchboard's lock orders all else.
  return stage.load(std::memory_order_relaxed) == kHandingOver;
}

void Mesh::setStage(Stage next) {
  // Relaxed: as in `isHandingOver`.
  stage.store(next, std::memory_order_relaxed);
  futexWakeAll(stage);
}

void Mesh::beginLeaving(bool inExit) {
  announceBoard();
  if (bulletin.hasStarted()) {
    News news;
    (inExit ? news.exiting : news.left).push_back(rank);
    announce(std::move(news));
    ++custody;
    setStage(kHandingOver);
  }
  settle();
}

void Mesh::leave() {
  {
    std::lock_guard lock(switchboard.mutex);
    beginLeaving(/*inExit=*/false);
  }
  auto end = Clock::now() + kLongestHandover;
  while (isHandingOver() && Clock::now() < end)
    futexWait(stage, kHandingOver, end - Clock::now());
}

void Mesh::answerHandover(Link &link, uint32_t serial) {
  // Relaxed: as in `isHandingOver`.
  bool stays = stage.load(std::memory_order_relaxed) == kStaying;
  bool takes = stays || (isHandingOver() && rank < link.peer);
  custody += takes ? 1 : 0;
  send(link, encode(takes ? Say::Taken : Say::Declined, serial));
}

void Mesh::continueHandover() {
  bool hasHope = false;
  for (auto &[item, link] : links) {
    if (link.hasDeclined)
      continue;
    hasHope = true;
    if (std::exchange(link.asked, custody) != custody)
      send(link, encode(Say::TakeOver, custody));
  }
  if (hasHope)
    return;
  if (calls.empty())
    dialNeighbours(/*alsoLower=*/true);
  if (calls.empty())
    setStage(kHandedOver);
}

// Notices.

void Mesh::publish(uint64_t topic, uint64_t version, std::string bytes) {
  std::lock_guard lock(switchboard.mutex);
  announce({.notices = {{topic, rank, version, std::move(bytes)}}});
  settle();
}

void Mesh::revise(uint64_t topic, std::string bytes) {
  std::lock_guard lock(switchboard.mutex);
  const Notice *last = bulletin.find(topic, rank);
  if (last && last->bytes == bytes)
    return;
  uint64_t version = last ? last->version + 1 : 1;
  announce({.notices = {{topic, rank, version, std::move(bytes)}}});
  settle();
}

uint64_t Mesh::versionOf(uint64_t topic, uint32_t author) const {
  std::lock_guard lock(switchboard.mutex);
  return bulletin.versionOf(topic, author);
}

void Mesh::readVersions(uint64_t topic, std::span<uint64_t> versions) const {
  std::lock_guard lock(switchboard.mutex);
  for (uint32_t author = 0; author < ranks; ++author)
    versions[author] = bulletin.versionOf(topic, author);
}

std::string Mesh::read(uint64_t topic, uint32_t author) const {
  std::lock_guard lock(switchboard.mutex);
  const Notice *notice = bulletin.find(topic, author);
  return notice ? notice->bytes : std::string();
}

void Mesh::read(uint64_t topic, uint32_t author, size_t offset,
                std::span<std::byte> to) const {
  std::lock_guard lock(switchboard.mutex);
  std::ranges::fill(to, std::byte{0});
  const Notice *notice = bulletin.find(topic, author);
  if (notice && offset < notice->bytes.size())
    notice->bytes.copy(reinterpret_cast<char *>(to.data()), to.size(), offset);
}

uint64_t Mesh::inquiry() const {
  std::lock_guard lock(switchboard.mutex);
  return bulletin.inquiry();
}

uint64_t Mesh::inquire(Clock::duration period) {
  std::lock_guard lock(switchboard.mutex);
  if (bulletin.inquiry() == 0 || Clock::now() >= lastInquiry + period) {
    announce({.inquiry = bulletin.inquiry() + 1});
    settle();
  }
  return bulletin.inquiry();
}

uint64_t Mesh::callCheckup() {
  std::lock_guard lock(switchboard.mutex);
  // The inquiry finds the way round ranks that are stopped.
  announce(
      {.inquiry = bulletin.inquiry() + 1, .checkup = bulletin.checkup() + 1});
  settle();
  return bulletin.checkup();
}

uint64_t Mesh::checkup() const {
  std::lock_guard lock(switchboard.mutex);
  return bulletin.checkup();
}

void Mesh::whisper(uint64_t word) {
  std::lock_guard lock(switchboard.mutex);
  for (auto &[item, link] : links)
    send(link, encode(Say::Whisper, word));
}

void Mesh::forEachWhisper(
    const std::function<void(uint32_t, uint64_t)> &visit) const {
  std::lock_guard lock(switchboard.mutex);
  for (const auto &[item, link] : links)
    if (link.whispered != 0)
      visit(link.peer, link.whispered);
}

Result<std::optional<Socket>> Mesh::meet(uint32_t peer, uint64_t key) {
  std::lock_guard lock(switchboard.mutex);
  if (!acceptor)
    return makeError(cccInvalidUsage,
                     "a forked child cannot use its parent's communicator");
  Meetings::Name name{peer, key};
  if (peer < rank && !meetings.has(name) && !hasLeft(peer)) {
    ++lastItem;
    meetings.dial(name, lastItem, makeDialer(peer, kMeeting, key, lastItem));
  }
  Result<std::optional<Socket>> socket = meetings.take(name);
  if (socket && *socket) {
    switchboard.withholdFromChildren((*socket)->descriptor.get());
    return socket;
  }
  if (member.board().failed())
    return tl::unexpected(member.board().failure());
  // A dial may yet succeed, if the peer answered it and then left.
  if (hasLeft(peer) && !meetings.isDialling(name))
    return makeError(cccRemoteError, "it has left");
  if (!socket)
    return makeError(cccRemoteError, socket.error().message);
  return socket;
}

} // namespace ccc
