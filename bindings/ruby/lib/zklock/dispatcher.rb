# frozen_string_literal: true

require "io/wait"

module ZkLock
  # One thread and one descriptor per process serve every long wait and every callback.
  class Dispatcher
    # A forked child has lost the thread. Threads that race here make a spare one, which does no harm, and
    # a Mutex could not be taken in a trap handler.
    def self.current
      @current = new unless @current&.alive?
      @current
    end

    # A thread inherits its creator's interrupt mask, under which the exit could not end it.
    def self.spawn(name, &body)
      Thread.new { Thread.handle_interrupt(Object => :immediate) { body.call } }.tap { _1.name = name }
    end

    @current = nil

    def initialize
      @wakeups = ZkLockNative::Wakeups.new
      @listeners = {}
      @thread = Dispatcher.spawn("zklock-dispatcher") { dispatch }
    end

    def alive? = @thread.alive?

    # Sleeps until the call has ended, as Ruby's own waits do: interrupts and fiber schedulers work.
    def wait(call)
      woken = Thread::Queue.new
      @listeners[call.object_id] = -> { woken << true }
      woken.pop until call.poll(@wakeups, call.object_id)
    ensure
      @listeners.delete(call.object_id)
    end

    # Runs the callback on a thread of its own if the signal that the call waits for fires.
    def listen(call, callback)
      id = call.object_id
      @listeners[id] = lambda do
        next unless call.poll(@wakeups, id)

        @listeners.delete(id)
        Dispatcher.spawn("zklock-callback", &callback) if call.fired
      end
      @wakeups.post(id)
    end

    private

    def dispatch
      descriptor = IO.for_fd(@wakeups.descriptor, autoclose: false)
      @wakeups.drain.each { |id| @listeners[id]&.call } while descriptor.wait_readable
    end
  end
  private_constant :Dispatcher
end
