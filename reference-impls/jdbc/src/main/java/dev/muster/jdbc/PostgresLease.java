package dev.muster.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The right to write, kept in the one row of {@code muster_store}. Time, by the database's clock,
 * only decides when it may be taken. Safety comes from the writer number, which each append checks
 * under a row lock. A random token goes with it, as a restored backup repeats numbers.
 */
final class PostgresLease {
  private static final Logger log = LoggerFactory.getLogger(PostgresLease.class);
  private static final int RENEWALS_PER_LEASE = 5;
  private static final long STANDBY_POLL_MILLIS = 250;
  private static final long RELEASE_MILLIS = 5000;

  private static final String LOOK =
      """
      SELECT writer, holder, schema_version, token,
        ceil(extract(epoch FROM expires - clock_timestamp()))::bigint AS seconds_left
      FROM muster_store WHERE id = 1""";

  // Our own token is there if the answer to an earlier try was lost.
  private static final String TAKE =
      """
      UPDATE muster_store SET writer = writer + 1, token = ?, holder = concat(?::text, ' at ',
          coalesce(host(inet_client_addr()), 'the database''s host')),
        expires = clock_timestamp() + ? * interval '1 millisecond'
      WHERE id = (SELECT id FROM muster_store WHERE id = 1 AND schema_version <= ?
        AND (token IN ('', ?) OR expires <= clock_timestamp()) FOR UPDATE SKIP LOCKED)
      RETURNING writer""";

  // If the network fails between a statement and the COMMIT that was sent with it, the server keeps
  // the row lock, and neither of its timeouts applies.
  private static final String EVICT =
      """
      SELECT pg_terminate_backend(pid) FROM pg_stat_activity, muster_store
      WHERE id = 1 AND expires <= clock_timestamp() AND application_name = token
        AND datname = current_database() AND usename = session_user AND backend_xid IS NOT NULL""";

  private static final String RENEW =
      """
      UPDATE muster_store SET expires = clock_timestamp() + ? * interval '1 millisecond'
      WHERE id = 1 AND writer = ? AND token = ?""";

  private static final String RELEASE =
      "UPDATE muster_store SET token = '', expires = clock_timestamp() WHERE id = 1 AND token = ?";

  /** Who had the lease last and for how much longer, and the version of the schema. */
  record Holder(long writer, String name, String token, long secondsLeft, int version) {
    @Override
    public String toString() {
      return name + " (writer " + writer + ")";
    }
  }

  private final Database database;
  private final Duration length;
  private final PostgresSession session;
  private final String token;
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile boolean mayHold;

  PostgresLease(Database database, PostgresConnection connection, String token, Duration length) {
    this.token = token;
    this.database = database;
    this.length = length;
    this.session = new PostgresSession(connection, token, patience(length));
  }

  /** A connection that has gone silent must be replaced while there is still time to renew. */
  static Duration patience(Duration length) {
    return Duration.ofMillis(Math.max(1_000, length.toMillis() / RENEWALS_PER_LEASE));
  }

  /** Also the name of this writer's sessions. */
  String token() {
    return token;
  }

  /** Takes the lease, starts renewing it, and returns the writer number. */
  long acquire(boolean standby) throws IOException, SQLException {
    String reported = "";
    long refuseAt = System.nanoTime() + length.toNanos();
    while (true) {
      String obstacle;
      try {
        Holder holder = holder(session);
        // Each time, because a later Muster may upgrade the store while this one stands by.
        Database.checkVersion(database, holder.version());
        if (holder.secondsLeft() <= 0 || List.of("", token).contains(holder.token())) {
          OptionalLong writer = tryTake();
          if (writer.isPresent()) {
            daemon(() -> keepRenewing(writer.getAsLong()), "muster-store-lease");
            return writer.getAsLong();
          }
          holder = holder(session);
        }
        if (holder.secondsLeft() > 0) {
          obstacle = "is in use by " + holder;
          if (!standby) {
            throw new IOException(
                "%s %s, whose lease runs out in %s s unless it is renewed"
                    .formatted(database, obstacle, holder.secondsLeft()));
          }
        } else {
          obstacle = "has a free lease, but another session has locked its row in muster_store";
          if (!standby && System.nanoTime() - refuseAt > 0) {
            throw new IOException(database + " " + obstacle);
          }
          session.query(EVICT, ResultSet::next);
        }
      } catch (SQLException e) {
        if (!standby || !PostgresServer.isPassing(e)) {
          throw e;
        }
        obstacle = "does not answer: " + PostgresServer.describe(e);
      }
      if (!obstacle.equals(reported)) {
        log.info("Waiting for the lease: {} {}", database, obstacle);
        reported = obstacle;
      }
      if (closedWithin(STANDBY_POLL_MILLIS)) {
        throw database.closed();
      }
    }
  }

  private synchronized OptionalLong tryTake() throws IOException, SQLException {
    if (closed.getCount() == 0) {
      throw database.closed();
    }
    boolean heldBefore = mayHold;
    mayHold = true;
    String process = "process " + ProcessHandle.current().pid();
    OptionalLong writer =
        session.query(
            TAKE, PostgresLease::number, token, process, length.toMillis(), Tables.VERSION, token);
    mayHold = heldBefore || writer.isPresent();
    return writer;
  }

  private static OptionalLong number(ResultSet row) throws SQLException {
    return row.next() ? OptionalLong.of(row.getLong(1)) : OptionalLong.empty();
  }

  static Holder holder(PostgresSession session) throws IOException, SQLException {
    return session
        .query(LOOK, row -> row.next() ? Optional.of(holder(row)) : Optional.<Holder>empty())
        .orElseThrow(() -> Database.damaged(session, "the table muster_store is empty"));
  }

  private static Holder holder(ResultSet row) throws SQLException {
    return new Holder(
        row.getLong("writer"),
        row.getString("holder"),
        row.getString("token"),
        row.getLong("seconds_left"),
        row.getInt("schema_version"));
  }

  private void keepRenewing(long writer) {
    boolean failing = false;
    try {
      while (!closedWithin(length.toMillis() / RENEWALS_PER_LEASE / (failing ? 4 : 1))) {
        try {
          if (session.update(RENEW, length.toMillis(), writer, token) == 0) {
            warnUnlessClosed("another controller has taken it");
            return;
          }
          if (failing) {
            log.info("The lease on {} is renewed again", database);
          }
          failing = false;
        } catch (SQLException e) {
          if (!failing) {
            warnUnlessClosed(PostgresServer.describe(e));
          }
          failing = true;
        }
      }
    } catch (InterruptedIOException e) {
      warnUnlessClosed("its thread was interrupted");
    }
  }

  private void warnUnlessClosed(String why) {
    if (closed.getCount() > 0) {
      log.warn("Cannot renew the lease on {}: {}", database, why);
    }
  }

  private boolean closedWithin(long millis) throws InterruptedIOException {
    try {
      return closed.await(millis, MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for " + database);
    }
  }

  /** Waits only briefly for a database that does not answer: the lease runs out by itself. */
  void close() {
    closed.countDown();
    CompletableFuture.runAsync(this::release, task -> daemon(task, "muster-store-release"))
        .completeOnTimeout(null, RELEASE_MILLIS, MILLISECONDS)
        .join();
    session.close();
  }

  private static void daemon(Runnable task, String name) {
    var thread = new Thread(task, name);
    thread.setDaemon(true);
    thread.start();
  }

  private synchronized void release() {
    // The first try may only find out that the connection has died.
    for (int triesLeft = 1; mayHold && triesLeft >= 0; triesLeft--) {
      try {
        session.update(RELEASE, token);
        mayHold = false;
      } catch (SQLException e) {
        if (triesLeft == 0) {
          log.warn("The lease on {} is left to run out: {}", database, PostgresServer.describe(e));
        }
      }
    }
    mayHold = false;
  }
}
