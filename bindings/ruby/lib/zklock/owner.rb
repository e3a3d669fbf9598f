# frozen_string_literal: true

module ZkLock
  # Who holds a lock: an owner re-enters what it holds, and any other owner waits.
  class Owner
    # @return [Owner] the running fiber's, as for Ruby's own Mutex; without fibers that is the thread's
    def self.current = (Thread.current[:zklock_owner] ||= new)

    # @api private
    attr_reader :id

    # A new owner, for work that moves between threads or fibers.
    def initialize
      @id = ZkLockNative.new_owner
      freeze
    end
  end
end
