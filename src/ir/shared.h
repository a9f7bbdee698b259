// Every pass copies every node. Sharing what a node holds keeps that from scattering a long model over the heap.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <utility>

namespace kiln {

/// A container whose copies have the same elements in memory, until one of them is edited.
template <typename Container>
class Shared {
 public:
  Shared() = default;
  Shared(Container elements) {
    if (!elements.empty()) elements_ = std::make_shared<Container>(std::move(elements));
  }
  Shared(std::initializer_list<typename Container::value_type> elements) : Shared(Container(elements)) {}

  const Container& operator*() const { return elements_ ? *elements_ : none(); }
  const Container* operator->() const { return &**this; }
  operator const Container&() const { return **this; }

  auto begin() const { return (*this)->begin(); }
  auto end() const { return (*this)->end(); }
  std::size_t size() const { return (*this)->size(); }
  bool empty() const { return (*this)->empty(); }
  const auto& operator[](std::size_t index) const { return (*elements_)[index]; }

  Container& edit() {
    if (elements_.use_count() != 1) elements_ = std::make_shared<Container>(**this);
    return *elements_;
  }

  friend bool operator==(const Shared& a, const Shared& b) { return *a == *b; }

 private:
  static const Container& none() {
    static const Container empty;
    return empty;
  }

  std::shared_ptr<Container> elements_;
};

}  // namespace kiln
