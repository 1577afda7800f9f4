package dev.muster.jdbc;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.postgresql.PGConnection;

/** What Muster's statements need of the server: for one transaction, or for a whole loan. */
final class PostgresSettings {
  /** Has the present transaction's commit wait for the disk, and for any synchronous replica. */
  static final String SYNCHRONOUS =
      """
      set_config('synchronous_commit', CASE current_setting('synchronous_commit')
        WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)""";

  // A pooler gives its clients numbers of its own, and may hand the server's session to another
  // after any transaction. So nothing is set unless the number is the session's.
  private static final String SET =
      """
      SELECT array_agg(before ORDER BY place), count(set_config(name, value, false)) FROM (
        SELECT *, current_setting(name) AS before
        FROM unnest(?::text[], ?::text[]) WITH ORDINALITY wanted (name, value, place)
        WHERE pg_backend_pid() = ? OFFSET 0) known""";

  // What had its default gets that back, so that it follows the server's configuration again.
  private static final String RESTORE =
      """
      SELECT CASE WHEN set_config(name, NULL, false) <> before THEN set_config(name, before, false) END
      FROM unnest(?::text[], ?::text[]) known (name, before)""";

  private record Setting(String name, String value) {}

  private final List<Setting> all;

  PostgresSettings(String name, Duration timeout) {
    String millis = Long.toString(timeout.toMillis());
    all =
        List.of(
            new Setting("application_name", name),
            new Setting("statement_timeout", millis),
            new Setting("idle_in_transaction_session_timeout", millis),
            new Setting("default_transaction_isolation", "read committed"),
            new Setting("tcp_keepalives_idle", "30"),
            new Setting("tcp_keepalives_interval", "10"),
            new Setting("tcp_keepalives_count", "3"),
            // The journal is a queue: a plan made while it was empty would scan its dead rows
            // later.
            new Setting("enable_seqscan", "off"),
            new Setting("jit", "off"));
  }

  /**
   * A query that makes them for its transaction, and says whether the server has fsync on. Its
   * parameters are the {@link #values}.
   */
  String forTransaction() {
    return all.stream()
        .map(setting -> "set_config('" + setting.name + "', ?, true)")
        .collect(
            joining(", ", "SELECT current_setting('fsync')::boolean, " + SYNCHRONOUS + ", ", ""));
  }

  /** Makes them last, and gives the values that they had. Behind a pooler it does nothing. */
  Optional<List<String>> setOn(Connection connection) throws SQLException {
    if (!connection.isWrapperFor(PGConnection.class)) {
      return Optional.empty();
    }
    int process = connection.unwrap(PGConnection.class).getBackendPID();
    try (var statement = Sql.prepare(connection, SET, names(), values(), process);
        var row = statement.executeQuery()) {
      return row.next() && row.getLong(2) > 0
          ? Optional.of(List.of((String[]) row.getArray(1).getArray()))
          : Optional.empty();
    }
  }

  boolean restoreOn(Connection connection, List<String> before) throws SQLException {
    try (var statement = Sql.prepare(connection, RESTORE, names(), before.toArray(String[]::new))) {
      return statement.execute();
    }
  }

  String[] values() {
    return all.stream().map(Setting::value).toArray(String[]::new);
  }

  private String[] names() {
    return all.stream().map(Setting::name).toArray(String[]::new);
  }
}
