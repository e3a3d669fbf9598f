# frozen_string_literal: true

# Five threads share a client and add to a counter that only the lock protects.
#
#   make build-ruby && ruby -Ibuild/ruby/lib examples/ruby/lock.rb
require "zklock"

counter = 0
ZkLock.connect do |client|
  lock = client.mutex("/examples/ruby")
  workers = Array.new(5) do
    Thread.new do
      lock.synchronize(timeout: 30) do |guard|
        seen = counter
        sleep 0.01
        counter = seen + 1
        puts "counted #{counter} with token #{guard.token}"
      end
    end
  end
  workers.each(&:join)
end
abort "an update was lost" unless counter == 5
