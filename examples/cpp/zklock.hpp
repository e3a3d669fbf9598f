// RAII over zklock.h. Copy it into your project and add what you need.
#pragma once

#include <zklock.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

namespace zklock {

struct Error : std::runtime_error {
    Error(zklock_code failure, const char *message) : std::runtime_error(message), code(failure) {}
    zklock_code code;
};

template <class T>
using Handle = std::unique_ptr<T, void (*)(T *)>;

// Calls a function whose last parameter is the message, and throws if it fails.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
    char *text = nullptr;
    const zklock_code code = function(arguments..., &text);
    const Handle<char> message(text, zklock_message_free);
    if (code != ZKLOCK_OK) throw Error(code, message.get());
}

// The same for a function that gives a handle.
template <class T, class Function, class... Arguments>
Handle<T> make(void (*free)(T *), Function function, Arguments... arguments) {
    T *handle = nullptr;
    call(function, arguments..., &handle);
    return {handle, free};
}

// Its session ends when it and its mutexes are gone.
class Client {
  public:
    explicit Client(const char *hosts = nullptr, const zklock_options *options = nullptr)
        : client_(make(zklock_client_free, zklock_client_connect, hosts, options)) {}

    Handle<zklock_mutex> mutex(const std::string &path) const {
        return make(zklock_mutex_free, zklock_client_mutex, client_.get(), path.c_str());
    }

  private:
    Handle<zklock_client> client_;
};

// Holds the lock for a scope. It cannot be moved, since the thread that made it is the owner.
class Guard {
  public:
    explicit Guard(const Handle<zklock_mutex> &mutex,
                   std::chrono::milliseconds timeout = std::chrono::milliseconds(ZKLOCK_FOREVER))
        : guard_(make(zklock_guard_free, zklock_mutex_acquire_timeout, mutex.get(), timeout.count())) {}
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;
    ~Guard() { zklock_guard_release(guard_.get(), nullptr); }

    int64_t token() const { return zklock_guard_token(guard_.get()); }
    bool is_held() const { return zklock_guard_is_held(guard_.get()); }

    // Throws if the lock was lost, which the destructor cannot report.
    void release() { call(zklock_guard_release, guard_.get()); }

  private:
    Handle<zklock_guard> guard_;
};

}  // namespace zklock
