package dev.muster.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection, with a deadline on everything, made anew after any failure. Each statement is a
 * transaction of its own and one round trip, so no lock is held while Java code runs.
 */
final class PostgresSession {
  private static final Logger log = LoggerFactory.getLogger(PostgresSession.class);

  /** Lets the server's own timeout, which has the better message, come first. */
  private static final Duration NETWORK_GRACE = Duration.ofSeconds(2);

  // The journal is a queue: a plan made while it was empty would scan all its dead rows later.
  private static final String SETTINGS =
      """
      SELECT current_setting('fsync')::boolean,
        set_config('application_name', ?, false),
        set_config('statement_timeout', ?, false),
        set_config('idle_in_transaction_session_timeout', ?, false),
        set_config('default_transaction_isolation', 'read committed', false),
        set_config('synchronous_commit', CASE current_setting('synchronous_commit')
          WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false),
        set_config('tcp_keepalives_idle', '30', false),
        set_config('tcp_keepalives_interval', '10', false),
        set_config('tcp_keepalives_count', '3', false),
        set_config('enable_seqscan', 'off', false),
        set_config('jit', 'off', false)""";

  private final PostgresServer server;
  private final String name;
  private final Duration connectTimeout;
  private final Duration statementTimeout;
  private final AtomicReference<@Nullable Connection> current = new AtomicReference<>();
  private volatile boolean closed;

  PostgresSession(
      PostgresServer server, String name, Duration connectTimeout, Duration statementTimeout) {
    this.server = server;
    this.name = name;
    this.connectTimeout = connectTimeout;
    this.statementTimeout = statementTimeout;
  }

  synchronized <T> T query(String sql, Sql.Result<T> result, Object... values) throws SQLException {
    try (var statement = Sql.prepare(connection(), sql, values);
        var rows = statement.executeQuery()) {
      return result.from(rows);
    } catch (SQLException e) {
      disconnect();
      throw e;
    }
  }

  /** Returns how many rows changed. */
  synchronized int update(String sql, Object... values) throws SQLException {
    try (var statement = Sql.prepare(connection(), sql, values)) {
      return statement.executeUpdate();
    } catch (SQLException e) {
      disconnect();
      throw e;
    }
  }

  boolean isConnected() {
    return current.get() != null;
  }

  private Connection connection() throws SQLException {
    Connection connection = current.get();
    if (connection == null && !closed) {
      connection = server.connect(connectTimeout);
      current.set(connection);
      configure(connection);
    }
    if (connection == null || closed) {
      throw new SQLException("the store is closed");
    }
    return connection;
  }

  private void configure(Connection connection) throws SQLException {
    connection.setNetworkTimeout(
        Runnable::run, (int) statementTimeout.plus(NETWORK_GRACE).toMillis());
    connection.setAutoCommit(true);
    String millis = Long.toString(statementTimeout.toMillis());
    try (var statement = Sql.prepare(connection, SETTINGS, name, millis, millis);
        var row = statement.executeQuery()) {
      if (!row.next() || !row.getBoolean(1)) {
        throw new SQLException("the server runs with fsync off, so a power cut would lose commits");
      }
    }
  }

  /** Aborting wakes a blocked caller, and keeps a pool from lending out our settings. */
  void disconnect() {
    try (Connection old = current.getAndSet(null)) {
      if (old != null) {
        old.abort(Runnable::run);
      }
    } catch (SQLException e) {
      log.debug("Closing a connection to {}: {}", server, PostgresServer.describe(e));
    }
  }

  /** Does not wait for a statement in progress, which fails. */
  void close() {
    closed = true;
    disconnect();
  }
}
