// This follows the binary interface of libmpi.so.40, which is that of Open MPI 3 to 5. A handle there is the address of
// an object that the library exports.
#include "runtime/mpi.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"

namespace kiln::runtime::mpi {
namespace {

constexpr const char* kLibrary = "libmpi.so.40";
constexpr int kAnyTag = -1;
constexpr int kThreadsInTurn = 2;  // MPI_THREAD_SERIALIZED

using Handle = void*;

struct Status {
  int source;
  int tag;
  int error;
  int cancelled;
  std::size_t bytes;
};

void* symbol(const char* name) {
  // Its plug-ins look for its symbols in the global scope.
  static void* const library = dlopen(kLibrary, RTLD_NOW | RTLD_GLOBAL);
  void* address = library == nullptr ? nullptr : dlsym(library, name);
  if (address == nullptr)
    unsupported("cannot use Open MPI's ", kLibrary, ", which a job of several ranks needs: ", dlerror());
  // A program that is linked with MPI may have its own copy of an object, which is then the one that counts.
  return dlsym(RTLD_DEFAULT, name);
}

template <typename... Arguments>
struct Function {
  explicit Function(const char* name) : address(reinterpret_cast<int (*)(Arguments...)>(symbol(name))) {}
  void operator()(Arguments... arguments) const { address(arguments...); }

  int (*address)(Arguments...);
};

using Callback = int (*)(Handle, int, void*, void*);

struct Library {
  Handle world = symbol("ompi_mpi_comm_world");
  Handle self = symbol("ompi_mpi_comm_self");
  Handle byte = symbol("ompi_mpi_byte");
  Handle errors_are_fatal = symbol("ompi_mpi_errors_are_fatal");
  void* never_copy = symbol("OMPI_C_MPI_COMM_NULL_COPY_FN");
  Function<int*> initialized{"MPI_Initialized"};
  Function<int*> finalized{"MPI_Finalized"};
  Function<int*, char***, int, int*> init_thread{"MPI_Init_thread"};
  Function<> finalize{"MPI_Finalize"};
  Function<Handle, Handle*> duplicate{"MPI_Comm_dup"};
  Function<Handle, Handle> set_error_handler{"MPI_Comm_set_errhandler"};
  Function<Handle, int*> rank{"MPI_Comm_rank"};
  Function<Handle, int*> size{"MPI_Comm_size"};
  Function<void*, Callback, int*, void*> create_key{"MPI_Comm_create_keyval"};
  Function<Handle, int, void*> set_attribute{"MPI_Comm_set_attr"};
  Function<const void*, int, Handle, void*, int, Handle, Handle> all_gather{"MPI_Allgather"};
  Function<void*, int, Handle, int, Handle> broadcast{"MPI_Bcast"};
  Function<const void*, int, Handle, int, int, Handle, Handle*> start_sending{"MPI_Isend"};
  Function<void*, int, Handle, int, int, Handle, Handle*> start_receiving{"MPI_Irecv"};
  Function<void*, int, Handle, int, int, Handle, Status*> receive{"MPI_Recv"};
  Function<int, Handle*, Status*> wait_for_all{"MPI_Waitall"};
  Function<int, int, Handle, int*, Status*> probe{"MPI_Iprobe"};
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

bool holds(const Function<int*>& question) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

}  // namespace

bool was_launched() { return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr; }

Communicator::Communicator(void (*before_end)()) {
  const Library& mpi = library();
  if (!holds(mpi.initialized)) {
    if (std::getenv("PMIX_RANK") == nullptr)
      unsupported("this job was not started by Open MPI's mpirun, or through PMIx");
    int provided = 0;
    mpi.init_thread(nullptr, nullptr, kThreadsInTurn, &provided);
    // The child of a fork is no rank.
    static const pid_t process = getpid();
    const auto finalize = [](int status, void*) {
      if (status == 0 && getpid() == process && !holds(library().finalized)) library().finalize();
    };
    on_exit(finalize, nullptr);
  }
  mpi.duplicate(mpi.world, &handle_);
  mpi.set_error_handler(handle_, mpi.errors_are_fatal);
  mpi.rank(handle_, &rank_);
  mpi.size(handle_, &size_);
  // The attributes of MPI_COMM_SELF are the first thing that MPI_Finalize deletes.
  const Callback call = [](Handle, int, void* function, void*) {
    reinterpret_cast<void (*)()>(function)();
    return 0;
  };
  int key = 0;
  mpi.create_key(mpi.never_copy, call, &key, nullptr);
  mpi.set_attribute(mpi.self, key, reinterpret_cast<void*>(before_end));
}

void Communicator::all_gather(std::span<const std::byte> own, std::span<std::byte> all) const {
  library().all_gather(own.data(), own.size(), library().byte, all.data(), own.size(), library().byte, handle_);
}

void Communicator::broadcast(std::span<std::byte> bytes, int root) const {
  library().broadcast(bytes.data(), bytes.size(), library().byte, root, handle_);
}

void Communicator::start_sending(std::span<const std::byte> bytes, int peer, int tag) {
  library().start_sending(bytes.data(), bytes.size(), library().byte, peer, tag, handle_, &sends_.emplace_back());
}

void Communicator::start_receiving(std::span<std::byte> bytes, int peer) {
  library().start_receiving(bytes.data(), bytes.size(), library().byte, peer, kAnyTag, handle_,
                            &receives_.emplace_back());
}

std::vector<Message> Communicator::finish() {
  std::vector<Status> statuses(receives_.size());
  library().wait_for_all(receives_.size(), receives_.data(), statuses.data());
  library().wait_for_all(sends_.size(), sends_.data(), nullptr);
  receives_.clear();
  sends_.clear();
  std::vector<Message> messages;
  for (const Status& status : statuses) messages.push_back({status.tag, status.bytes});
  return messages;
}

std::optional<Message> Communicator::discard_next(int peer) const {
  int has_come = 0;
  Status status{};
  library().probe(peer, kAnyTag, handle_, &has_come, &status);
  if (has_come == 0) return std::nullopt;
  std::vector<std::byte> content(status.bytes);
  library().receive(content.data(), content.size(), library().byte, peer, status.tag, handle_, nullptr);
  return Message{status.tag, status.bytes};
}

}  // namespace kiln::runtime::mpi
