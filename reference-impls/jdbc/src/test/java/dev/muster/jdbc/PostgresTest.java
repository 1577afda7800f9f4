package dev.muster.jdbc;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.JobId;
import dev.muster.api.spi.ArchiveQuery;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.PartRecord;
import dev.muster.api.spi.StateStore.Deposed;
import dev.muster.jdbc.Relay.Fault;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.ds.PGSimpleDataSource;

class PostgresTest extends StoreContract {
  private Schema schema;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private String url;

  @BeforeEach
  void createSchema() throws SQLException {
    schema = closing(new Schema());
    url = schema.url;
    cleanUp.push(threads::shutdownNow);
  }

  @Override
  String location() {
    return url;
  }

  @Override
  String name() {
    return schema.name;
  }

  @Override
  JdbcStore newStore() {
    return JdbcStore.postgres(url).lease(ofMinutes(10)).build();
  }

  @Override
  Connection connect() throws SQLException {
    return DriverManager.getConnection(url);
  }

  @Override
  void setSchemaVersion(int version) throws SQLException {
    execute("UPDATE muster_store SET schema_version = " + version);
  }

  private JdbcStore standby(String at) {
    return closing(JdbcStore.postgres(at).lease(ofMinutes(10)).standby(true).build());
  }

  private Future<List<Long>> opening(JdbcStore store) {
    return threads.submit(
        () -> {
          var replayed = new ArrayList<Long>();
          store.open(entry -> replayed.add(entry.sequence()));
          return replayed;
        });
  }

  private void expireLease() throws SQLException {
    execute("UPDATE muster_store SET expires = now()");
  }

  private void await(String condition) throws Exception {
    while (number("SELECT (" + condition + ")::int") == 0) {
      Thread.sleep(20); // The server has no way to announce it.
    }
  }

  /** A data source that notes the server process behind each of its connections. */
  private PGSimpleDataSource recording(List<Integer> backends) {
    var source =
        new PGSimpleDataSource() {
          private static final long serialVersionUID = 1;

          @Override
          public Connection getConnection() throws SQLException {
            Connection connection = super.getConnection();
            backends.add(connection.unwrap(org.postgresql.PGConnection.class).getBackendPID());
            return connection;
          }
        };
    source.setUrl(url);
    return source;
  }

  private void terminate(List<Integer> backends) throws Exception {
    for (int pid : List.copyOf(backends)) {
      execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = " + pid);
      await("NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = " + pid + ")");
    }
  }

  @Test
  void aStandbyWaitsWhileTheLeaseIsRenewedAndTakesOverOnClose() throws Exception {
    var leader = open(JdbcStore.postgres(url).lease(ofSeconds(3)).build());
    var standby = standby(url);
    var takeover = opening(standby);
    assertThatThrownBy(() -> takeover.get(4, SECONDS)).isInstanceOf(TimeoutException.class);
    leader.append(entry(1));
    leader.close();
    assertThat(takeover.get()).containsExactly(1L);
    standby.append(entry(2));
  }

  @Test
  void everyEarlierWriterStaysDeposed() throws Exception {
    var writers = new ArrayList<JdbcStore>();
    for (int i = 1; i <= 4; i++) {
      writers.add(open());
      writers.get(i - 1).append(entry(i));
      expireLease();
    }
    open().append(entry(5));
    for (var old : writers) {
      for (int sequence : new int[] {writers.indexOf(old) + 1, writers.indexOf(old) + 2}) {
        assertThatThrownBy(() -> old.append(entry(sequence)))
            .isInstanceOf(Deposed.class)
            .hasMessageContaining("(writer 5)");
      }
      old.close();
    }
    assertRefused("in use", "writer 5");
  }

  @Test
  void aTakeoverInTheMidstOfAppendsSeesAllThatWasAcknowledged() throws Exception {
    long stored = 0;
    var leader = open();
    for (int round = 0; round < 5; round++) {
      var acknowledged = new AtomicLong(stored);
      var old = leader;
      var inDoubt = new AtomicLong();
      var appending =
          threads.submit(
              () -> {
                while (true) {
                  try {
                    old.append(entry(acknowledged.get() + 1));
                    acknowledged.incrementAndGet();
                  } catch (Deposed e) {
                    return e;
                  } catch (IOException e) {
                    inDoubt.set(
                        acknowledged.get() + 1); // The successor has terminated the session.
                  }
                }
              });
      expireLease();
      leader = standby(url);
      stored = opening(leader).get().size();
      assertThat(appending.get()).hasMessageContaining("(writer " + (round + 2) + ")");
      assertThat(stored).isBetween(acknowledged.get(), Math.max(acknowledged.get(), inDoubt.get()));
    }
  }

  @Test
  void ofControllersThatStartTogetherOneWins() throws Exception {
    var tries = Stream.generate(() -> opening(closing(newStore()))).limit(4).toList();
    int winners = 0;
    for (var each : tries) {
      try {
        each.get();
        winners++;
      } catch (ExecutionException e) {
        assertThat(e).hasMessageContaining("in use");
      }
    }
    assertThat(winners).isOne();
  }

  @Test
  void aTerminatedBackendFailsOneAppend() throws Exception {
    var backends = new CopyOnWriteArrayList<Integer>();
    var store = open(JdbcStore.postgres(recording(backends)).lease(ofMinutes(10)).build());
    store.append(entry(1));
    terminate(backends);
    assertThatThrownBy(() -> store.append(entry(2))).isExactlyInstanceOf(IOException.class);
    store.append(entry(2));
    store.close();
    assertHolds(newStore(), 2);
  }

  @Test
  void renewalOutlivesItsConnection() throws Exception {
    var backends = new CopyOnWriteArrayList<Integer>();
    open(JdbcStore.postgres(recording(backends)).lease(ofSeconds(1)).build());
    terminate(backends);
    expireLease();
    await("SELECT expires > now() FROM muster_store");
    assertThat(number("SELECT writer FROM muster_store")).isOne();
  }

  @Test
  void aStandbyOutlivesItsConnection() throws Exception {
    var leader = open();
    leader.append(entry(1));
    var backends = new CopyOnWriteArrayList<Integer>();
    var takeover = opening(closing(JdbcStore.postgres(recording(backends)).standby(true).build()));
    while (backends.isEmpty()) {
      Thread.sleep(10);
    }
    await(
        "SELECT query_start > backend_start + interval '500 ms'"
            + " FROM pg_stat_activity WHERE pid = "
            + backends.get(0));
    terminate(backends);
    leader.close();
    assertThat(takeover.get()).containsExactly(1L);
  }

  @Test
  void aStandbyStopsWhenClosedOrWhenTheSchemaMovesOn() throws Exception {
    open();
    var closed = standby(url);
    var first = opening(closed);
    var second = opening(standby(url));
    assertThatThrownBy(() -> first.get(1, SECONDS)).isInstanceOf(TimeoutException.class);
    closed.close();
    assertThatThrownBy(first::get).hasMessageContaining("closed");
    execute("UPDATE muster_store SET schema_version = 3, expires = now()");
    assertThatThrownBy(second::get).hasMessageContaining("schema version 3");
    assertThat(number("SELECT writer FROM muster_store")).isOne();
  }

  @Test
  void anAppendWhoseAnswerIsLostTimesOutAndIsRepeated() throws Exception {
    var relay = closing(new Relay(url));
    var store = open(JdbcStore.postgres(relay.url()).timeout(ofSeconds(2)).build());
    store.append(entry(1));
    relay.fault = Fault.LOSE_ANSWERS;
    assertThatThrownBy(() -> store.append(entry(2, 2))).hasMessageContaining("timed out");
    assertThat(number("SELECT max(sequence) FROM muster_journal")).isEqualTo(2);
    assertThatThrownBy(() -> store.append(entry(2, 2))).hasMessageContaining("timed out");
    relay.fault = Fault.NONE;
    store.append(entry(2, 2));
    store.append(entry(3, 2));
    assertThat(number("SELECT sum(sequence) FROM muster_journal")).isEqualTo(2 + 3);
  }

  @Test
  void aWriterCutOffWhileHoldingTheRowLockDoesNotBlockTheStandby() throws Exception {
    var relay = closing(new Relay(url));
    var old = open(JdbcStore.postgres(relay.url()).lease(ofSeconds(2)).build());
    old.append(entry(1));
    relay.fault = Fault.CUT_BEFORE_COMMIT;
    var stalled =
        threads.submit(
            () -> {
              old.append(entry(2));
              return true;
            });
    await(
        "EXISTS (SELECT FROM pg_locks WHERE relation = 'muster_journal'::regclass"
            + " AND mode = 'RowExclusiveLock')");
    assertThat(opening(standby(url)).get(15, SECONDS)).containsExactly(1L);
    relay.close();
    assertThatThrownBy(stalled::get).hasCauseInstanceOf(IOException.class);
  }

  @Test
  void aLockedTableFailsTheAppendInTime() throws Exception {
    var store = open(JdbcStore.postgres(url).timeout(ofSeconds(2)).build());
    try (var other = connect();
        var lock = other.prepareStatement("LOCK muster_journal")) {
      other.setAutoCommit(false);
      lock.execute();
      assertThatThrownBy(() -> store.append(entry(1))).hasMessageContaining("statement timeout");
    }
    store.append(entry(1));
  }

  @Test
  void aSlowSearchOfTheArchiveHoldsUpNeitherPartsNorTheInbox() throws Exception {
    var store = open();
    var part = PartRecord.of(UUID.randomUUID(), PartRecord.IN_USE, noise(1, 300));
    store.append(entry(1).withParts(List.of(part)));
    Future<?> search;
    try (var other = connect();
        var lock = other.prepareStatement("LOCK muster_archive")) {
      other.setAutoCommit(false);
      lock.execute();
      search = threads.submit(() -> store.archive().orElseThrow().jobs(ArchiveQuery.of(1, 9, 9)));
      await(
          "EXISTS (SELECT FROM pg_locks WHERE relation = 'muster_archive'::regclass AND NOT granted)");

      assertThat(store.parts().orElseThrow().read(Set.of(part.id()))).containsOnlyKeys(part.id());
      assertThat(store.inbox().orElseThrow().read(Set.of())).isEmpty();
      assertThat(search).isNotDone();
    }
    search.get();
  }

  @Test
  void anAppendIsOneStatementWithTheWritersSettings() throws Exception {
    var store = open();
    execute(
        "ALTER TABLE muster_journal ADD CHECK (current_setting('statement_timeout') = '20s'"
            + " AND current_setting('enable_seqscan') = 'off')");
    store.append(entry(1));
    String last = "SELECT count(*) FROM pg_stat_activity, muster_store";
    assertThat(number(last + " WHERE application_name = token AND query LIKE 'INSERT%'")).isOne();
  }

  @Test
  void theWriterKeepsItsConnectionWhenARecordReplacesAnother() throws Exception {
    var store = open();
    String process =
        "SELECT pid FROM pg_stat_activity, muster_store WHERE application_name = token";
    long before = number(process);
    int sequence = 0;
    for (String state : List.of("FAILED", "COMPLETED")) {
      var record =
          ArchiveRecord.of(JobId.of(1), OptionalInt.of(0), state, Instant.EPOCH, noise(1, 10));
      store.append(entry(++sequence).archiving(List.of(record)));
    }
    assertThat(number("SELECT count(*) FROM muster_archive WHERE state = 'COMPLETED'")).isOne();
    assertThat(number(process + " ORDER BY backend_start DESC")).isEqualTo(before);
  }

  @Test
  void behindAPoolerNoSettingOutlastsItsTransaction() throws Exception {
    var relay = closing(new Relay(url));
    relay.posesAsPooler = true;
    var store = open(JdbcStore.postgres(relay.url()).build());
    execute("ALTER TABLE muster_journal ADD CHECK (current_setting('statement_timeout') = '20s')");
    store.append(entry(1));
    await("NOT EXISTS (SELECT FROM pg_stat_activity, muster_store WHERE application_name = token)");
  }

  @Test
  void anAppendFailsOnceTheServerHasFsyncOff() throws Exception {
    // The real setting is server-wide, so this schema shadows the function that reports it.
    execute("CREATE TABLE fsync AS SELECT 'on' AS value");
    execute(
        "CREATE FUNCTION current_setting(text) RETURNS text LANGUAGE sql AS $$SELECT CASE $1"
            + " WHEN 'fsync' THEN value ELSE pg_catalog.current_setting($1) END FROM fsync$$");
    var store = open(JdbcStore.postgres(url + ",pg_catalog").build());
    store.append(entry(1));
    execute("UPDATE fsync SET value = 'off'");
    assertThatThrownBy(() -> store.append(entry(2))).hasMessageContaining("fsync off");
    assertThat(number("SELECT count(*) FROM muster_journal")).isOne();
  }

  @Test
  void aDatabaseThatLostCommitsGetsNoGap() throws Exception {
    fill(3);
    var store = open();
    execute("DELETE FROM muster_journal WHERE sequence = 3");
    assertThatThrownBy(() -> store.append(entry(4, 4))).hasMessageContaining("ends at entry 2");
    store.close();
    assertHolds(newStore(), 2);
  }

  @Test
  void commitsAreSynchronousWhateverTheDefault() throws Exception {
    var store = open(JdbcStore.postgres(url + "&options=-c%20synchronous_commit=off").build());
    execute("ALTER TABLE muster_journal ADD CHECK (current_setting('synchronous_commit') = 'on')");
    store.append(entry(1));
    assertThat(number("SELECT count(*) FROM muster_journal")).isOne();
  }

  @Test
  void aServerWithoutFsyncIsRefused() throws Exception {
    // The real setting is server-wide, so this schema shadows the function that reports it.
    execute("CREATE FUNCTION current_setting(text) RETURNS text LANGUAGE sql AS 'SELECT ''off'''");
    assertThatThrownBy(() -> open(JdbcStore.postgres(url + ",pg_catalog").build()))
        .hasMessageContaining("fsync off");
  }

  @Test
  void aMissingSchemaIsExplained() {
    assertThatThrownBy(() -> open(JdbcStore.postgres(url + "_missing").build()))
        .hasMessageContaining("currentSchema or search_path does not exist");
  }

  @Test
  void aFailedLoginShowsNoPassword() {
    for (String login : List.of("&user=no_one&password=s3cret", "&user=no_one;password=s3cret")) {
      assertThatThrownBy(() -> open(JdbcStore.postgres(url + login).standby(true).build()))
          .hasMessageContaining(schema.name)
          .hasMessageNotContaining("s3cret")
          .hasNoCause();
    }
  }
}
