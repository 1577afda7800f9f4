package dev.muster.jdbc;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Runs statements under a name and a deadline. Each is a transaction of its own and one round trip,
 * so no lock is held while Java code runs.
 */
final class PostgresSession {
  /** Lets the server's own timeout, which has the better message, come first. */
  private static final Duration NETWORK_GRACE = Duration.ofSeconds(2);

  /** How long it waits for a busy connection, if it has a spare. */
  private static final Duration PATIENCE = Duration.ofMillis(20);

  private interface Answer<T> {
    T from(PreparedStatement statement) throws SQLException;
  }

  private final PostgresConnection connection;
  private final Duration timeout;
  private final String begin;
  private final String[] settings;
  private final @Nullable PostgresSession spare;
  private volatile boolean closed;

  PostgresSession(PostgresConnection connection, String name, Duration timeout) {
    this(connection, name, timeout, null);
  }

  /** Its statements go to the spare while others keep its own connection busy. */
  PostgresSession(
      PostgresConnection connection,
      String name,
      Duration timeout,
      @Nullable PostgresSession spare) {
    PostgresSettings wanted = new PostgresSettings(name, timeout);
    this.connection = connection;
    this.timeout = timeout;
    this.begin = "BEGIN ISOLATION LEVEL READ COMMITTED;\n" + wanted.forTransaction() + ";\n";
    this.settings = wanted.values();
    this.spare = spare;
  }

  <T> T query(String sql, Sql.Result<T> result, Object... values) throws SQLException {
    return run(sql, statement -> result.from(statement.getResultSet()), values);
  }

  /**
   * The same as one statement, where the connection has this session's settings already. So the
   * statement itself must see to {@code fsync} and {@link PostgresSettings#SYNCHRONOUS}.
   */
  <T> T queryAlone(String sql, Sql.Result<T> result, Object... values) throws SQLException {
    Answer<T> answer = statement -> result.from(statement.getResultSet());
    return use(
        open -> {
          if (!connection.hasLastingSettings()) {
            return inTransaction(open, sql, answer, values);
          }
          try (var statement = Sql.prepare(open, sql, values)) {
            statement.execute();
            return answer.from(statement);
          }
        });
  }

  /** Returns how many rows changed. */
  int update(String sql, Object... values) throws SQLException {
    return run(sql, PreparedStatement::getUpdateCount, values);
  }

  private <T> T run(String sql, Answer<T> answer, Object[] values) throws SQLException {
    PostgresConnection.Work<T> work = open -> inTransaction(open, sql, answer, values);
    if (spare == null || closed) {
      return use(work);
    } else if (!connection.lockWithin(PATIENCE)) {
      return spare.run(sql, answer, values);
    }
    try {
      return use(work);
    } finally {
      connection.unlock();
    }
  }

  private <T> T use(PostgresConnection.Work<T> work) throws SQLException {
    if (closed) {
      throw new SQLException("the store is closed");
    }
    return connection.use(timeout.plus(NETWORK_GRACE), work);
  }

  private <T> T inTransaction(Connection open, String sql, Answer<T> answer, Object[] values)
      throws SQLException {
    Object[] all = Arrays.copyOf(settings, settings.length + values.length, Object[].class);
    System.arraycopy(values, 0, all, settings.length, values.length);
    try (var statement = Sql.prepare(open, begin + sql + ";\nCOMMIT", all)) {
      statement.execute();
      statement.getMoreResults();
      var made = statement.getResultSet();
      if (!made.next() || !made.getBoolean(1)) {
        throw new SQLException(
            "the server runs with fsync off, so a power cut would lose commits",
            PostgresServer.UNFIT);
      }
      statement.getMoreResults();
      return answer.from(statement);
    }
  }

  boolean isConnected() {
    return connection.isConnected();
  }

  /** Later statements fail. The connection stays open for others. */
  void close() {
    closed = true;
  }

  @Override
  public String toString() {
    return connection.toString();
  }
}
