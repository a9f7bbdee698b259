// The runtime's object for `--emit c-lib` has an unwinder of its own, which finds frames through the program's index of
// them. `gcc -static` makes no index, and registers the frames with the program's unwinder instead. So ask that too.

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's, for --wrap
extern "C" const void* __real__Unwind_Find_FDE(void* address, void* bases);
/// embed/objects.cpp takes the prefix off.
extern "C" [[gnu::weak]] const void* kiln_program__Unwind_Find_FDE(void* address, void* bases);

extern "C" const void* __wrap__Unwind_Find_FDE(void* address, void* bases) {
  const void* frame = __real__Unwind_Find_FDE(address, bases);
  if (frame != nullptr || kiln_program__Unwind_Find_FDE == nullptr) return frame;
  return kiln_program__Unwind_Find_FDE(address, bases);
}
// NOLINTEND(readability-identifier-naming)
