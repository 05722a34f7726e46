// A queue of things that live elsewhere, linked through their `next` members.
// It never allocates. A thing is in at most one, and must not move meanwhile.

#ifndef CCC_RUNTIME_BASE_FIFO_H
#define CCC_RUNTIME_BASE_FIFO_H

namespace ccc {

template <typename T>
class Fifo {
public:
  bool empty() const { return !first; }
  /// Null if it is empty.
  T *front() const { return first; }

  void push(T &item) {
    item.next = nullptr;
    (first ? last->next : first) = &item;
    last = &item;
  }
  T &pop() {
    T &item = *first;
    first = item.next;
    return item;
  }
  /// Removes the oldest that `fits`. Null if there is none.
  template <typename Predicate>
  T *take(Predicate fits) {
    for (T *before = nullptr, *item = first; item;
         before = item, item = item->next) {
      if (!fits(*item))
        continue;
      (before ? before->next : first) = item->next;
      if (last == item)
        last = before;
      return item;
    }
    return nullptr;
  }

private:
  T *first = nullptr;
  T *last = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_FIFO_H
