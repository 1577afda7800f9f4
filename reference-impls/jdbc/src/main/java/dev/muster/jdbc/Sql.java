package dev.muster.jdbc;

import dev.muster.api.spi.JournalEntry;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;

/** JDBC chores that both databases need. */
final class Sql {
  /** Reads what a statement returned. */
  interface Result<T> {
    T from(ResultSet rows) throws SQLException;
  }

  private Sql() {}

  static PreparedStatement prepare(Connection connection, String sql, Object... values)
      throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return statement;
  }

  static JournalEntry entry(ResultSet row) throws SQLException {
    return JournalEntry.of(row.getLong("sequence"), row.getLong("oldest_needed"), content(row));
  }

  /** Damage can turn a column into NULL. */
  static byte[] content(ResultSet row) throws SQLException {
    return Objects.requireNonNullElse(row.getBytes("content"), new byte[0]);
  }

  /** Whether the journal's row is this entry. */
  static boolean holds(ResultSet row, JournalEntry entry) throws SQLException {
    return row.getLong("oldest_needed") == entry.oldestNeeded()
        && Arrays.equals(row.getBytes("content"), entry.bytes());
  }
}
