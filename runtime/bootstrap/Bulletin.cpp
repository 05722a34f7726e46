#include "runtime/bootstrap/Bulletin.h"

#include "runtime/bootstrap/Wire.h"

#include <algorithm>

namespace ccc {

bool News::empty() const {
  return !failure && startRounds == 0 && inquiry == 0 && notices.empty() &&
         exiting.empty() && left.empty() && died.empty() && checkup == 0;
}

void News::add(const News &more) {
  if (!failure)
    failure = more.failure;
  startRounds = std::max(startRounds, more.startRounds);
  inquiry = std::max(inquiry, more.inquiry);
  notices.insert(notices.end(), more.notices.begin(), more.notices.end());
  exiting.insert(exiting.end(), more.exiting.begin(), more.exiting.end());
  left.insert(left.end(), more.left.begin(), more.left.end());
  died.insert(died.end(), more.died.begin(), more.died.end());
  checkup = std::max(checkup, more.checkup);
}

std::string News::encode() const {
  Writer writer;
  writer.put(startRounds, inquiry, exiting, left, died, checkup,
             static_cast<uint8_t>(failure.has_value()));
  if (failure)
    writer.put(*failure);
  for (const Notice &notice : notices)
    writer.put(notice.topic, notice.rank, notice.version, notice.bytes);
  return writer.take();
}

std::optional<News> News::decode(std::string_view bytes, uint32_t ranks) {
  News news;
  Reader reader(bytes);
  uint8_t hasFailure = 0;
  auto isNoRank = [ranks](uint32_t rank) { return rank >= ranks; };
  if (!reader.get(news.startRounds, news.inquiry, news.exiting, news.left,
                  news.died, news.checkup, hasFailure) ||
      (hasFailure && !reader.get(news.failure.emplace())) ||
      std::ranges::any_of(news.exiting, isNoRank) ||
      std::ranges::any_of(news.left, isNoRank) ||
      std::ranges::any_of(news.died, isNoRank))
    return std::nullopt;
  while (!reader.atEnd()) {
    Notice &notice = news.notices.emplace_back();
    if (!reader.get(notice.topic, notice.rank, notice.version, notice.bytes) ||
        isNoRank(notice.rank))
      return std::nullopt;
  }
  return news;
}

void Bulletin::raise(std::vector<uint32_t> &ranks, uint8_t state) {
  std::erase_if(ranks, [&](uint32_t rank) {
    if (stateOf(rank) >= state)
      return true;
    // Release: whoever sees it in `stateOf` finds the rank's last notices.
    states[rank].store(state, std::memory_order_release);
    return false;
  });
}

News Bulletin::learn(News news) {
  if (failure)
    news.failure.reset();
  else
    failure = news.failure;
  if (hasStarted())
    news.startRounds = 0;
  else
    startRounds = news.startRounds;
  auto keepLater = [](uint64_t &heard, uint64_t &latest) {
    if (heard <= latest)
      heard = 0;
    else
      latest = heard;
  };
  keepLater(news.inquiry, latestInquiry);
  keepLater(news.checkup, latestCheckup);
  std::erase_if(news.notices, [this](const Notice &notice) {
    Notice &known = notices[{notice.topic, notice.rank}];
    if (known.version >= notice.version)
      return true;
    known = notice;
    return false;
  });
  raise(news.died, kDied);
  raise(news.exiting, kExiting);
  raise(news.left, kLeft);
  return news;
}

News Bulletin::everything() const {
  News news{failure, startRounds, latestInquiry};
  news.checkup = latestCheckup;
  for (const auto &[key, notice] : notices)
    news.notices.push_back(notice);
  for (uint32_t rank = 0; rank < states.size(); ++rank)
    if (uint8_t state = stateOf(rank))
      (state == kLeft   ? news.left
       : state == kDied ? news.died
                        : news.exiting)
          .push_back(rank);
  return news;
}

const Notice *Bulletin::find(uint64_t topic, uint32_t rank) const {
  auto found = notices.find({topic, rank});
  return found == notices.end() ? nullptr : &found->second;
}

} // namespace ccc
