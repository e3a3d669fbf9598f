// Four threads add to a counter that only the lock protects. An exception does not leave it locked.
#include <atomic>
#include <future>
#include <iostream>
#include <thread>
#include <vector>

#include "zklock.hpp"

using namespace std::chrono_literals;

int main() try {
    const zklock::Client client;
    const auto mutex = client.mutex("/examples/cpp");

    try {
        const zklock::Guard guard(mutex);
        throw std::domain_error("the order is not valid");
    } catch (const std::domain_error &) {
        std::cout << "released on the way out of an exception\n";
    }

    std::atomic<int> counter{0};
    const auto add_one = [&] {
        zklock::Guard guard(mutex, 30s);
        const int seen = counter;
        std::this_thread::sleep_for(10ms);
        counter = seen + 1;
        std::cout << "counted " << seen + 1 << " with token " << guard.token() << '\n';
        guard.release();
    };
    std::vector<std::future<void>> workers(4);
    for (auto &worker : workers) worker = std::async(std::launch::async, add_one);
    for (auto &worker : workers) worker.get();
    return counter == 4 ? 0 : 1;
} catch (const zklock::Error &error) {
    std::cerr << zklock_code_name(error.code) << ": " << error.what() << '\n';
    return 1;
}
