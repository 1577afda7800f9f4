package dev.muster.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * At most one connection, used by one caller at a time, and made anew after any failure but a
 * duplicate key.
 *
 * <p>A pool's connection is borrowed for each use, unless one is {@linkplain #reserve reserved}. It
 * goes back as it came.
 */
final class PostgresConnection {
  private static final Logger log = LoggerFactory.getLogger(PostgresConnection.class);

  /** Half of the shortest loan that HikariCP can be told to report as a leak. */
  private static final long LOAN_MILLIS = 1000;

  /** How long a statement is given to end by itself before its connection is aborted. */
  private static final long GRACE_MILLIS = 1000;

  interface Work<T> {
    T on(Connection connection) throws SQLException;
  }

  private final PostgresServer server;
  private final Duration connectTimeout;

  /** It is fair, so that a stream of appends cannot keep the lease from being renewed. */
  private final ReentrantLock lock = new ReentrantLock(true);

  /** Those that a connection has for as long as it is kept, if any. */
  private final @Nullable PostgresSettings lasting;

  private volatile @Nullable Loan current;
  private volatile @Nullable Thread reserver;
  private volatile boolean closed;

  /** A connection, and if it has the lasting settings, the values that it came with. */
  private record Loan(Connection connection, Optional<List<String>> before) {}

  PostgresConnection(PostgresServer server, Duration connectTimeout) {
    this(server, connectTimeout, null);
  }

  PostgresConnection(
      PostgresServer server, Duration connectTimeout, @Nullable PostgresSettings lasting) {
    this.lasting = lasting;
    this.server = server;
    this.connectTimeout = connectTimeout;
  }

  /** Does work that begins and commits its own transaction. */
  <T> T use(Duration networkTimeout, Work<T> work) throws SQLException {
    lock.lock();
    boolean sound = false;
    try {
      T result = borrowing(connection(networkTimeout), networkTimeout, work);
      sound = true;
      return result;
    } catch (SQLException e) {
      // An append expects this and tries again, when a pool may have no other connection for it.
      sound = PostgresServer.isDuplicate(e);
      throw e;
    } finally {
      if (!sound || !isKept()) {
        giveBack();
      }
      lock.unlock();
    }
  }

  /** Whether the connection that the present work has was given the lasting settings. */
  boolean hasLastingSettings() {
    Loan loan = current;
    return loan != null && loan.before.isPresent();
  }

  /** Keeps other threads from using it until {@link #unlock}, unless one does for this long. */
  boolean lockWithin(Duration patience) {
    try {
      return lock.tryLock(patience.toMillis(), MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return lock.tryLock();
    }
  }

  void unlock() {
    lock.unlock();
  }

  private boolean isKept() {
    return !closed && (reserver != null || !server.isPooled());
  }

  private Connection connection(Duration networkTimeout) throws SQLException {
    if (current == null && !closed) {
      current = borrow(networkTimeout);
    }
    Loan loan = current;
    if (loan == null || closed) {
      throw new SQLException("the store is closed");
    }
    return loan.connection;
  }

  /** A pool may lend a silent connection, which must not keep the lease's renewal any longer. */
  private Loan borrow(Duration networkTimeout) throws SQLException {
    Connection connection = server.connect(connectTimeout);
    if (lasting == null || !isKept()) {
      return new Loan(connection, Optional.empty());
    }
    try {
      return new Loan(connection, borrowing(connection, networkTimeout, lasting::setOn));
    } catch (SQLException | RuntimeException e) {
      abort(connection); // It may have the settings.
      close(new Loan(connection, Optional.empty()));
      throw e;
    }
  }

  private static <T> T borrowing(Connection connection, Duration networkTimeout, Work<T> work)
      throws SQLException {
    boolean autoCommit = connection.getAutoCommit();
    int timeout = connection.getNetworkTimeout();
    connection.setNetworkTimeout(Runnable::run, (int) networkTimeout.toMillis());
    boolean committed = false;
    try {
      connection.setAutoCommit(true);
      T result = work.on(connection);
      committed = true;
      return result;
    } finally {
      restore(connection, !committed, autoCommit, timeout);
    }
  }

  private static void restore(
      Connection connection, boolean rollBack, boolean autoCommit, int networkTimeout) {
    try {
      if (rollBack) {
        try (var statement = connection.createStatement()) {
          statement.execute("ROLLBACK");
        }
      }
      connection.setAutoCommit(autoCommit);
      connection.setNetworkTimeout(Runnable::run, networkTimeout);
    } catch (SQLException broken) {
      abort(connection);
    }
  }

  boolean isConnected() {
    return current != null;
  }

  /**
   * Keeps a pool's connection in hand from now on. Otherwise a host whose threads hold all of them
   * while they wait for the controller would wait for itself. The connection is exchanged each
   * second, the new one first, so that the pool can retire it and sees no leak.
   */
  synchronized void reserve() {
    if (server.isPooled() && reserver == null && !closed) {
      var thread = new Thread(this::keepExchanging, "muster-store-pool");
      thread.setDaemon(true);
      reserver = thread;
      thread.start();
    }
  }

  private void keepExchanging() {
    try {
      while (Thread.currentThread().equals(reserver)) {
        try {
          exchangeFor(borrow(connectTimeout));
        } catch (SQLException e) {
          log.debug("{} has no connection to spare: {}", server, PostgresServer.describe(e));
        }
        Thread.sleep(LOAN_MILLIS);
      }
    } catch (InterruptedException e) {
      // The reservation has ended.
    }
  }

  private void exchangeFor(Loan fresh) throws InterruptedException {
    Loan spare = fresh;
    try {
      if (lock.tryLock(LOAN_MILLIS / 2, MILLISECONDS)) {
        if (isKept()) {
          spare = current;
          current = fresh;
        }
        lock.unlock();
      }
    } finally {
      close(spare);
    }
  }

  /** Ends the reservation, and {@linkplain #interrupt interrupts}. */
  private void release() {
    synchronized (this) {
      Thread thread = reserver;
      reserver = null;
      if (thread != null) {
        thread.interrupt();
      }
    }
    interrupt();
  }

  /** Makes work fail that does not end within a second. */
  void interrupt() {
    if (!lock.tryLock() && !lockWithin(Duration.ofMillis(GRACE_MILLIS))) {
      Optional.ofNullable(current).ifPresent(loan -> abort(loan.connection));
      return;
    }
    if (!isKept()) {
      giveBack();
    }
    lock.unlock();
  }

  /** As {@link #release}, and it makes no connection again. */
  void close() {
    closed = true;
    release();
  }

  private void giveBack() {
    Loan old = current;
    current = null;
    close(old);
  }

  private void close(@Nullable Loan loan) {
    if (loan == null) {
      return;
    }
    try {
      if (lasting != null && loan.before.isPresent() && server.isPooled()) {
        Work<Boolean> restore = open -> lasting.restoreOn(open, loan.before.get());
        var unused = borrowing(loan.connection, Duration.ofMillis(GRACE_MILLIS), restore);
      }
    } catch (SQLException | RuntimeException e) {
      abort(loan.connection);
    }
    try {
      loan.connection.close();
    } catch (SQLException e) {
      log.debug("Closing a connection: {}", PostgresServer.describe(e));
    }
  }

  /** Wakes whoever is blocked on it, and keeps a pool from lending it out again. */
  private static void abort(Connection connection) {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      log.debug("Aborting a connection: {}", PostgresServer.describe(e));
    }
  }

  @Override
  public String toString() {
    return server.toString();
  }
}
