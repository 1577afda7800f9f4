package dev.muster.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.URLDecoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.postgresql.Driver;

/** How to reach PostgreSQL, and how to speak of it without giving a password away. */
final class PostgresServer {
  private static final Pattern ADDRESS =
      Pattern.compile("jdbc:postgresql:(//[\\w.,:%\\[\\]-]*/)?[\\p{L}\\w.%+$-]*");
  private static final Pattern PASSWORD = Pattern.compile("(?i)(password=)\\S+");

  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)|localhost|127(\\.[0-9]{1,3}){3}|\\[(::1|(0:){7}1)]");
  private static final String TLS_ADVICE =
      ". A server on another host must show a TLS certificate for its name, from an authority in"
          + " ~/.postgresql/root.crt or the URL's sslrootcert, unless the URL has an sslmode";

  /** The parameters that the driver reads from a URL only. */
  private static final Set<String> URL_ONLY = Set.of("service", "host", "port", "dbname");

  private interface Connector {
    Connection connect(Duration timeout) throws SQLException;
  }

  private final String name;
  private final Connector connector;
  private final boolean verifiesByDefault;

  private PostgresServer(String name, Connector connector, boolean verifiesByDefault) {
    this.verifiesByDefault = verifiesByDefault;
    this.name = name;
    this.connector = connector;
  }

  static PostgresServer behind(DataSource source) {
    return new PostgresServer(
        "the PostgreSQL data source", timeout -> source.getConnection(), false);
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
    return connector.connect(timeout);
  }

  /** It has no cause attached, because a data source's exception may quote its URL. */
  IOException failure(String what, SQLException e) {
    String cause = describe(e);
    boolean ofTls = verifiesByDefault && (cause.contains("SSL") || cause.contains("verified"));
    return new IOException(
        what + " " + name + ": " + (ofTls ? cause.replaceFirst("\\.?$", TLS_ADVICE) : cause));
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
