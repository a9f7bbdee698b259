// A model's variables. One that a run changes becomes state, and any other is its initial value.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "import/item.h"
#include "import/kept_variables.h"
#include "import/tflite/model.h"

namespace kiln::tflite {

/// How runs change a variable. That has to be known where it is first read, but shows only where it is written. So a
/// model is translated again until it writes nothing that was not foreseen.
struct Change {
  Type type;
  /// What it holds unless it is initialised: zero, or the zero point of codes.
  double blank = 0;
  bool in_regions = false;
};
using Changes = std::map<std::string, Change>;

class Variables {
 public:
  /// Adds to `changes` what they lack.
  Variables(Draft& outermost, Changes& changes) : outermost_(outermost), foreseen_(changes), changes_(changes) {}

  /// Whether a write was not foreseen, so that the translation is void.
  bool surprised() const { return surprised_; }

  /// The number by which a handle stands for the variable `name`, and back.
  std::int64_t number_of(const std::string& name);
  std::string name_of(std::int64_t number) const;

  /// `tensor` declares what it is if nothing has initialised it.
  Value read(const std::string& name, const Declared& tensor);
  void write(const std::string& name, Value value, const Declared& tensor);
  /// Makes it blank again.
  void forget(const std::string& name, Draft& draft);

  /// Calls `steps` with the outermost draft. What it writes are initial values.
  void initialize(const std::function<void(Draft&)>& steps);

  /// The values of the variables that regions change, which go into and out of every region.
  Items carried();
  /// Takes those off the end of `items`, as the present values.
  void take_carried(Items& items);

  /// Gives the last value of each variable that was read to the next run.
  void add_outputs();

 private:
  Value present(const std::string& name);

  Draft& outermost_;
  const Changes foreseen_;
  Changes& changes_;
  bool surprised_ = false;
  bool initializing_ = false;
  std::vector<std::string> names_;
  std::map<std::string, Value> initial_;
  std::map<std::string, Value> present_;
  KeptVariables kept_{outermost_.graph()};
};

}  // namespace kiln::tflite
