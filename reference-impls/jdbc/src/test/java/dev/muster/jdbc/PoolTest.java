package dev.muster.jdbc;

import static dev.muster.jdbc.StoreContract.entry;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.muster.api.spi.ArchiveQuery;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.sqlite.SQLiteDataSource;

/** The store as a guest of the host's connection pool. */
@Tag("slow")
class PoolTest {
  private final Deque<AutoCloseable> cleanUp = new ArrayDeque<>();

  /** A pool of ten that notes how each connection comes back, before it can mend anything. */
  private static final class Pool extends HikariDataSource {
    final Set<Connection> lent = ConcurrentHashMap.newKeySet();
    final AtomicInteger returned = new AtomicInteger();
    final List<String> changes = new CopyOnWriteArrayList<>();

    Pool(Schema schema) {
      setJdbcUrl(schema.url);
      setMaximumPoolSize(10);
      setConnectionTimeout(250);
    }

    Connection forTheHost() throws SQLException {
      return super.getConnection();
    }

    @Override
    public Connection getConnection() throws SQLException {
      Connection real = super.getConnection();
      String before = state(real);
      lent.add(real);
      return (Connection)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {Connection.class},
              (proxy, method, arguments) -> {
                if (method.getName().equals("close")) {
                  String after = state(real);
                  if (!after.equals(before)) {
                    changes.add(before + " became " + after);
                  }
                  lent.remove(real);
                  returned.incrementAndGet();
                }
                try {
                  return method.invoke(real, arguments);
                } catch (InvocationTargetException e) {
                  throw e.getCause();
                }
              });
    }

    private static String state(Connection connection) {
      // A library's settings, which have a dot, appear when it is first used.
      String settings =
          "SELECT string_agg(name || setting, ' ' ORDER BY name) FROM pg_settings WHERE name NOT LIKE '%.%'";
      try (var statement = connection.createStatement();
          var row = statement.executeQuery(settings)) {
        row.next();
        String state =
            connection.getAutoCommit() + " " + connection.getNetworkTimeout() + row.getString(1);
        if (!connection.getAutoCommit()) {
          connection.rollback();
        }
        return state;
      } catch (SQLException e) {
        return e.toString();
      }
    }
  }

  @AfterEach
  void closeEverything() throws Exception {
    while (!cleanUp.isEmpty()) {
      cleanUp.pop().close();
    }
  }

  private <T extends AutoCloseable> T closing(T resource) {
    cleanUp.push(resource);
    return resource;
  }

  private static Future<?> opening(JdbcStore store) {
    var task =
        new FutureTask<>(
            () -> {
              store.open(entry -> {});
              return store;
            });
    new Thread(task).start();
    return task;
  }

  private List<Connection> take(Pool pool, int count) {
    var taken = new ArrayList<Connection>();
    long deadline = System.nanoTime() + SECONDS.toNanos(30);
    while (taken.size() < count) {
      try {
        taken.add(closing(pool.forTheHost()));
      } catch (SQLException notYet) {
        assertThat(deadline - System.nanoTime()).as("%s of %s", taken.size(), count).isPositive();
      }
    }
    return taken;
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void connectionsGoBackSoonAndAsTheyCame(boolean autoCommit) throws Exception {
    Schema schema = closing(new Schema());
    Pool pool = closing(new Pool(schema));
    pool.setAutoCommit(autoCommit);
    pool.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
    pool.setConnectionInitSql("SET statement_timeout = 77000");
    pool.setIsolateInternalQueries(true);
    PeerTable peers = closing(JdbcStore.postgres(pool).timeout(ofSeconds(1)).peers());
    JdbcStore store = closing(peers.newStore());
    store.open(entry -> {});
    peers.publishController(store, "localhost", 1);
    schema.execute(
        "ALTER TABLE muster_journal ADD CONSTRAINT isolated CHECK (sequence <> 2"
            + " AND current_setting('transaction_isolation') = 'read committed')");
    store.append(entry(1));
    assertThatThrownBy(() -> store.append(entry(2))).hasMessageContaining("isolated");

    List<Connection> held = List.copyOf(pool.lent);
    PeerTableTest.await(() -> held.stream().noneMatch(pool.lent::contains));
    store.close();
    peers.close();

    assertThat(pool.changes).isEmpty();
    take(pool, 10);
    StoreContract.assertHolds(JdbcStore.postgres(schema.url).build(), 1);
  }

  @Test
  void aLeaderGoesOnWhileTheHostHoldsAllOtherConnections() throws Exception {
    Schema schema = closing(new Schema());
    Pool pool = closing(new Pool(schema));
    PeerTable peers = closing(JdbcStore.postgres(pool).lease(ofSeconds(2)).peers());
    JdbcStore store = closing(peers.newStore());
    store.open(entry -> {});
    store.archive().orElseThrow().jobs(ArchiveQuery.of(1, 2, 1));
    Future<?> takeover = opening(closing(JdbcStore.postgres(schema.url).standby(true).build()));

    take(pool, 8);

    assertThatThrownBy(() -> takeover.get(3, SECONDS)).isInstanceOf(TimeoutException.class);
    store.append(entry(1));
    assertThat(store.archive().orElseThrow().jobs(ArchiveQuery.of(1, 2, 1))).isEmpty();
  }

  @Test
  void aStandbyKeepsNoConnectionAndOutlastsAnEmptyPool() throws Exception {
    Schema schema = closing(new Schema());
    JdbcStore leader = closing(JdbcStore.postgres(schema.url).build());
    leader.open(entry -> {});
    Pool pool = closing(new Pool(schema));
    Future<?> takeover = opening(closing(JdbcStore.postgres(pool).standby(true).build()));
    PeerTableTest.await(() -> pool.returned.get() >= 20);

    List<Connection> all = take(pool, 10);
    leader.close();
    assertThatThrownBy(() -> takeover.get(1, SECONDS)).isInstanceOf(TimeoutException.class);
    assertThatThrownBy(JdbcStore.postgres(pool)::peers)
        .hasCauseInstanceOf(SQLTransientException.class);
    for (Connection connection : all) {
      connection.close();
    }

    takeover.get(30, SECONDS);
  }

  @Test
  void anotherDatabaseIsRefusedByName() {
    var source = new SQLiteDataSource();
    source.setUrl("jdbc:sqlite::memory:");
    assertThatThrownBy(JdbcStore.postgres(source)::peers)
        .hasMessageContainingAll("SQLite", "only through PostgreSQL")
        .hasNoCause();
    assertThatThrownBy(() -> JdbcStore.postgres(source).standby(true).build().open(entry -> {}))
        .hasMessageContaining("SQLite");
  }
}
