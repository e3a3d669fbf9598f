# frozen_string_literal: true

module ZkLock
  # A connection to ZooKeeper. It serves any number of locks and threads, and outlives its sessions.
  class Client
    # Connects. An option that is nil keeps its default.
    # @param hosts [String, Array<String>, nil] such as "zk1:2181,zk2:2181/chroot"; by default the variable
    #   ZKLOCK_HOSTS, or else 127.0.0.1:2181
    # @param session_timeout [Numeric] how long the server keeps a silent client's locks (15)
    # @param connect_timeout [Numeric] how long one attempt to reach the servers lasts (10)
    # @param retry_base [Numeric] the pause after a failed attempt to reconnect, which doubles (1)
    # @param max_retries [Integer] how many failures in a row an acquire sits out (3)
    # @param digest [Array(String, String)] user and password for the digest scheme
    # @param sasl [Array(String, String)] user and password for SASL DIGEST-MD5
    # @param tls_ca [String, Pathname] turns TLS on, trusting the authorities in this PEM file
    # @param tls_identity [Array(String, String)] PEM certificate and key files, for mutual TLS
    # @param acl [Array<String>] entries such as "sasl:billing:cdrwa", for created nodes and parents
    # @param kazoo_compat [Boolean] also create a node that kazoo can see
    # @raise [Unavailable, Denied, InvalidArgument]
    def initialize(hosts = nil, session_timeout: nil, connect_timeout: nil, retry_base: nil, max_retries: nil,
                   digest: nil, sasl: nil, tls_ca: nil, tls_identity: nil, acl: nil, kazoo_compat: false)
      settings = ZkLockNative::Settings.new(
        hosts: texts("hosts", hosts)&.join(","),
        session_timeout: Native.seconds("session_timeout", session_timeout),
        connect_timeout: Native.seconds("connect_timeout", connect_timeout),
        retry_base: Native.seconds("retry_base", retry_base),
        max_retries: Native.count("max_retries", max_retries),
        digest: pair("digest", digest, ZkLockNative::Credentials, :user, :password),
        sasl: pair("sasl", sasl, ZkLockNative::Credentials, :user, :password),
        tls_ca: Native.text("tls_ca", tls_ca),
        tls_identity: pair("tls_identity", tls_identity, ZkLockNative::TlsIdentity, :cert_file, :key_file),
        acl: texts("acl", acl),
        kazoo_compat: kazoo_compat ? true : false
      )
      @native = Native.run { |call| ZkLockNative.connect(call, settings) }.client
    end

    # The lock at +path+. It sends nothing. "/a/b", "a/b" and "/a/b/" are the same lock.
    # @param identifier [String] what others see; by default the host, process id and program name
    # @param max_contenders [Integer] an acquire that finds this many in the queue raises {QueueFull}
    # @return [Mutex]
    def mutex(path, identifier: nil, max_contenders: nil)
      path = Native.text("path", path) or raise InvalidArgument, "path must not be nil"
      options = [Native.text("identifier", identifier), Native.count("max_contenders", max_contenders)]
      Mutex.new(Native.translate { @native.mutex(path, *options) })
    end

    # Marks every guard lost, wakes every waiter with {Closed} and ends the session, in 2 s at most.
    # @return [nil]
    def close
      Native.run(brief: true) { |call| @native.shut(call) }
      nil
    end

    private

    def texts(name, values)
      return if values.nil?

      [values].flatten.map { Native.text(name, _1) or raise InvalidArgument, "#{name} must not contain nil" }
    end

    def pair(name, values, record, *fields)
      values = texts(name, values) or return
      raise InvalidArgument, "#{name} must be [#{fields.join(', ')}]" unless values.size == 2

      record.new(**fields.zip(values).to_h)
    end
  end
end
