package dev.muster.jdbc;

import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.UUID;

/** A schema of its own on the tests' PostgreSQL server. */
final class Schema implements AutoCloseable {
  final String name = "muster_test_" + UUID.randomUUID().toString().replace("-", "");
  final String url;

  Schema() throws SQLException {
    String server = System.getenv("MUSTER_TEST_POSTGRES");
    Needs.need(server != null, "a JDBC URL in MUSTER_TEST_POSTGRES");
    url = server + (server.contains("?") ? "&" : "?") + "currentSchema=" + name;
    execute("CREATE SCHEMA " + name);
  }

  void execute(String sql) throws SQLException {
    try (var connection = DriverManager.getConnection(url);
        var statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  @Override
  public void close() throws SQLException {
    execute("DROP SCHEMA " + name + " CASCADE");
  }
}
