package dev.muster.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.channels.DatagramChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.jdbc.PgConnection;

/** How to reach PostgreSQL, and how to speak of it without giving a password away. */
final class PostgresServer {
  private static final Pattern ADDRESS =
      Pattern.compile("jdbc:postgresql:(//[\\w.,:%\\[\\]-]*/)?[\\p{L}\\w.%+$-]*");
  private static final Pattern PASSWORD = Pattern.compile("(?i)(password=)\\S+");

  private static final String UNIQUE_VIOLATION = "23505";
  private static final String INVALID_SCHEMA_NAME = "3F000";
  private static final String NO_SCHEMA =
      "the schema in its currentSchema or search_path does not exist, or this role may not use it."
          + " Muster makes its tables, but not their schema";

  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)|localhost|127(\\.[0-9]{1,3}){3}|\\[(::1|(0:){7}1)]");
  private static final String TLS_ADVICE =
      ". A server on another host must show a TLS certificate for its name, from an authority in"
          + " ~/.postgresql/root.crt or the URL's sslrootcert, unless the URL has an sslmode";

  /** The parameters that the driver reads from a URL only. */
  private static final Set<String> URL_ONLY = Set.of("service", "host", "port", "dbname");

  /** SQLSTATE prefixes: connection, rollback, resources, lock, shutdown or timeout, read-only. */
  private static final Pattern PASSING = Pattern.compile("08|40|53|55P03|57|25006");

  /** The SQLSTATE of a server that can never do, "feature not supported". */
  static final String UNFIT = "0A000";

  /** Routes do not depend on the port. */
  private static final int ANY_PORT = 5432;

  private interface Connector {
    Connection connect(Duration timeout) throws SQLException;
  }

  private final String name;
  private final Connector connector;
  private final boolean verifiesByDefault;
  private volatile boolean pooled;

  /** The URL that the driver reports, once there has been a connection. */
  private volatile @Nullable String reportedUrl;

  private PostgresServer(String name, Connector connector, boolean verifiesByDefault) {
    this.verifiesByDefault = verifiesByDefault;
    this.name = name;
    this.connector = connector;
  }

  static PostgresServer behind(DataSource source) {
    return new PostgresServer("the data source", timeout -> borrow(source), false);
  }

  /**
   * A data source that routes or fetches its password may throw anything. That must not end the
   * threads that renew the lease and look for the leader.
   */
  private static Connection borrow(DataSource source) throws SQLException {
    try {
      return source.getConnection();
    } catch (RuntimeException e) {
      throw new SQLException("it gives no connection", e);
    }
  }

  /** The driver logs a URL that it dislikes, so the parameters reach it as properties. */
  static PostgresServer at(String jdbcUrl) {
    String[] parts = jdbcUrl.strip().split("\\?", 2);
    if (!ADDRESS.matcher(parts[0]).matches()) {
      throw malformed();
    }
    var given = new Properties();
    var kept = new StringJoiner("&", "?", "").setEmptyValue("");
    for (String parameter : parts.length == 1 ? new String[0] : parts[1].split("&", -1)) {
      String[] pair = parameter.split("=", 2);
      if (URL_ONLY.contains(pair[0])) {
        kept.add(parameter);
      } else {
        given.setProperty(pair[0], pair.length == 1 ? "" : decode(pair[1]));
      }
    }
    String url = parts[0] + kept;
    Properties parsed = PASSWORD.matcher(url).find() ? null : Driver.parseURL(url, given);
    if (parsed == null) {
      throw malformed();
    }
    List<String> hosts = List.of(parsed.getProperty("PGHOST").split(",", -1));
    // The driver would take the first host that answers, also if that is a replica.
    if (hosts.size() > 1 && !parsed.containsKey("targetServerType")) {
      given.setProperty("targetServerType", "primary");
    }
    // The driver would believe any server, and whoever poses as the store can run any job.
    boolean verifies =
        !parsed.containsKey("sslmode")
            && !parsed.containsKey("ssl")
            && !hosts.stream().allMatch(LOOPBACK.asMatchPredicate());
    if (verifies) {
      given.setProperty("sslmode", "verify-full");
    }
    String schema = given.getProperty("currentSchema");
    return new PostgresServer(
        scrub(schema == null ? url : url + " (schema " + schema + ")"),
        timeout -> connect(url, given, timeout),
        verifies);
  }

  private static Connection connect(String url, Properties given, Duration timeout)
      throws SQLException {
    var properties = new Properties();
    for (String limit : List.of("connectTimeout", "loginTimeout", "socketTimeout")) {
      properties.setProperty(limit, Long.toString(timeout.toSeconds()));
    }
    properties.setProperty("logServerErrorDetail", "false"); // It may quote an entry.
    properties.setProperty("ApplicationName", "muster");
    properties.putAll(given);
    return requireNonNull(new Driver().connect(url, properties));
  }

  private static String decode(String value) {
    try {
      return URLDecoder.decode(value, UTF_8);
    } catch (IllegalArgumentException quotesTheValue) {
      throw malformed();
    }
  }

  private static IllegalArgumentException malformed() {
    return new IllegalArgumentException(
        "a PostgreSQL URL has the form jdbc:postgresql://host:port/database?name=value&name=value,"
            + " with special characters percent-encoded");
  }

  Connection connect(Duration timeout) throws SQLException {
    Connection connection = connector.connect(timeout);
    if (reportedUrl == null) {
      try {
        identify(connection);
      } catch (SQLException e) {
        connection.close();
        throw e;
      }
    }
    return connection;
  }

  private void identify(Connection connection) throws SQLException {
    DatabaseMetaData database = connection.getMetaData();
    if (!database.getDatabaseProductName().equals("PostgreSQL")) {
      throw new SQLException(
          "it leads to %s, and Muster shares its state only through PostgreSQL. Give it a data source for that, or a directory"
              .formatted(database.getDatabaseProductName()),
          UNFIT);
    }
    pooled = !(connection instanceof PgConnection);
    reportedUrl = String.valueOf(database.getURL());
  }

  /** Whether its connections come wrapped, as a pool's do. Making a bare one takes a login. */
  boolean isPooled() {
    return pooled;
  }

  /**
   * Asks the kernel for the route to the server, which sends no packet. The server's own view of
   * its client would be that of any proxy or NAT between them.
   */
  InetAddress localAddress() throws IOException {
    Properties parsed = Driver.parseURL(requireNonNull(reportedUrl), null);
    InetAddress found = null;
    for (String host :
        parsed == null ? new String[0] : parsed.getProperty("PGHOST").split(",", -1)) {
      if (found == null || found.isLoopbackAddress()) {
        found = routeTo(host).orElse(found);
      }
    }
    if (found == null) {
      throw new IOException("cannot tell by which address this machine reaches " + name);
    }
    return found;
  }

  @SuppressWarnings("AddressSelection") // The driver connects to a host's first address too.
  private static Optional<InetAddress> routeTo(String host) {
    try (DatagramChannel probe = DatagramChannel.open()) {
      probe.connect(new InetSocketAddress(InetAddress.getByName(host), ANY_PORT));
      return Optional.of(((InetSocketAddress) probe.getLocalAddress()).getAddress());
    } catch (IOException | UnsupportedAddressTypeException noRoute) {
      return Optional.empty();
    }
  }

  /** Whether a row has met another with its key, which is no fault of the connection. */
  static boolean isDuplicate(SQLException e) {
    return UNIQUE_VIOLATION.equals(e.getSQLState());
  }

  /** Whether a later try may work. A pool with no connection to spare gives no SQLSTATE. */
  static boolean isPassing(SQLException e) {
    return e.getSQLState() == null || PASSING.matcher(e.getSQLState()).lookingAt();
  }

  /**
   * The exception itself is not attached, because a data source's may quote its URL. A passing
   * failure has a {@link SQLTransientException} in its place.
   */
  IOException failure(String what, SQLException e) {
    String cause = INVALID_SCHEMA_NAME.equals(e.getSQLState()) ? NO_SCHEMA : describe(e);
    boolean ofTls = verifiesByDefault && (cause.contains("SSL") || cause.contains("verified"));
    return new IOException(
        what + " " + name + ": " + (ofTls ? cause.replaceFirst("\\.?$", TLS_ADVICE) : cause),
        isPassing(e) && !ofTls
            ? new SQLTransientException(cause, requireNonNullElse(e.getSQLState(), "08001"))
            : null);
  }

  static String describe(SQLException e) {
    return scrub(e.getMessage() + (e.getCause() == null ? "" : " (" + e.getCause() + ")"));
  }

  private static String scrub(String text) {
    return PASSWORD.matcher(text).replaceAll("$1...");
  }

  @Override
  public String toString() {
    return name;
  }
}
