# frozen_string_literal: true

module ZkLock
  # Any failure of zklock. The message names the path or host and the cause.
  class Error < StandardError
    # @return [Integer] the number of this kind of error, which is the same in every language
    def code = ERRORS.key(self.class)
  end

  # The time ran out while someone else was ahead.
  class Timeout < Error; end
  # The queue already has +max_contenders+ in it.
  class QueueFull < Error; end
  # The lock was lost while it was held.
  class LockLost < Error; end
  # The owner does not hold the lock that it tried to release.
  class NotOwner < Error; end
  # ZooKeeper could not be reached in time.
  class Unavailable < Error; end
  # The client is closed.
  class Closed < Error; end
  # The wait was cancelled.
  class Cancelled < Error; end
  # Credentials, a certificate or an ACL were refused.
  class Denied < Error; end
  # The path is also used by a library that cannot see our nodes.
  class IncompatiblePeer < Error; end
  # A path, host or option is not valid.
  class InvalidArgument < Error; end
  # A bug in zklock, or a server state that it cannot repair.
  class Internal < Error; end

  kinds = ZkLockNative::ErrorKind
  ERRORS = kinds.constants.to_h do |kind|
    [kinds.const_get(kind), const_get(kind.to_s.split("_").map(&:capitalize).join, false)]
  end.freeze
  private_constant :ERRORS
end
