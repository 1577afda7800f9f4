package dev.muster.jdbc;

import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JobArchive;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.StateStore.Deposed;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The journal in PostgreSQL, written by whoever took the lease last. */
final class Postgres implements Database {
  // The advisory lock, whose key is "MUST", orders controllers that start together. If only some of
  // the tables are there the store is damaged, and making the others would hide that.
  private static final String CREATE =
      """
      DO $$ BEGIN
        PERFORM pg_advisory_xact_lock(1297437524);
        IF NOT EXISTS (SELECT FROM pg_class
            WHERE relname IN ('muster_store', 'muster_journal', 'muster_archive')
            AND pg_table_is_visible(oid)) THEN
          CREATE TABLE muster_store (
            id integer PRIMARY KEY CHECK (id = 1),
            schema_version integer NOT NULL,
            writer bigint NOT NULL,
            token text NOT NULL,
            holder text NOT NULL,
            expires timestamptz NOT NULL);
          CREATE TABLE muster_journal (
            sequence bigint PRIMARY KEY,
            oldest_needed bigint NOT NULL,
            content bytea NOT NULL);
          CREATE TABLE muster_archive (
            step integer NOT NULL,
            job bigint NOT NULL,
            state text NOT NULL,
            ended bigint NOT NULL,
            user_name text,
            submission_key text,
            content bytea NOT NULL,
            PRIMARY KEY (step, job));
          CREATE INDEX muster_archive_ended ON muster_archive (ended);
          CREATE INDEX muster_archive_key ON muster_archive (submission_key)
            WHERE submission_key IS NOT NULL;
          INSERT INTO muster_store VALUES (1, 1, 0, '', 'nobody', clock_timestamp());
        END IF;
      END $$""";

  /** At most 1,000 entries, and no more once they have 4 MiB. */
  private static final String PAGE =
      """
      SELECT sequence, oldest_needed, content FROM (
        SELECT *, sum(octet_length(content)) OVER (ORDER BY sequence) AS total
        FROM muster_journal WHERE sequence > ? ORDER BY sequence LIMIT 1000) page
      WHERE total - octet_length(content) < 4194304 ORDER BY sequence""";

  // The row lock makes a takeover come either before this statement, which then finds another
  // writer, or after its commit, so that the new writer replays the entry. Asking for the entry's
  // predecessor keeps out both a late duplicate and a gap after the database has lost commits.
  private static final String APPEND =
      """
      WITH mine AS (
        SELECT FROM muster_store WHERE id = 1 AND writer = ? AND token = ? FOR SHARE
      ), newest AS (
        SELECT coalesce(max(sequence), 0) AS sequence FROM muster_journal
      ), added AS (
        INSERT INTO muster_journal SELECT ?, ?, ? FROM mine, newest WHERE newest.sequence = ?
        ON CONFLICT DO NOTHING RETURNING 1
      ), deleted AS (
        DELETE FROM muster_journal
        WHERE sequence >= ? AND sequence < ? AND EXISTS (SELECT FROM added)
      ), archived AS (
        INSERT INTO muster_archive SELECT * FROM unnest(
          ?::integer[], ?::bigint[], ?::text[], ?::bigint[], ?::text[], ?::text[], ?::bytea[])
        WHERE EXISTS (SELECT FROM added)
        ON CONFLICT (step, job) DO UPDATE SET state = excluded.state, ended = excluded.ended,
          user_name = excluded.user_name, submission_key = excluded.submission_key,
          content = excluded.content
      )
      SELECT EXISTS (SELECT FROM mine), EXISTS (SELECT FROM added), sequence FROM newest""";

  private record Outcome(boolean stillWriter, boolean added, long newest) {}

  private final PostgresServer server;
  private final boolean standby;
  private final PostgresLease lease;
  private final PostgresSession session;
  private final PostgresArchive archive;
  private long writer;
  private @Nullable String deposed;

  Postgres(PostgresServer server, Duration leaseLength, Duration timeout, boolean standby) {
    this.server = server;
    this.standby = standby;
    this.lease = new PostgresLease(this, server, leaseLength, timeout);
    this.session = new PostgresSession(server, lease.token(), timeout, timeout);
    this.archive =
        new PostgresArchive(
            server, new PostgresSession(server, "muster archive", timeout, timeout));
  }

  @Override
  public void open(Reader reader) throws IOException {
    try {
      // One name or key that the database cannot spell would fail its append for ever.
      String encoding =
          session.query("SHOW server_encoding", row -> row.next() ? row.getString(1) : "");
      if (!encoding.equals("UTF8") && !encoding.equals("SQL_ASCII")) {
        throw new IOException(
            this
                + " has the encoding "
                + encoding
                + ", which cannot hold every user's name. Make a database"
                + " with the encoding UTF8; 'muster repair' copies a store into it");
      }
      session.update(CREATE);
    } catch (SQLException e) {
      throw server.failure("cannot open", e);
    }
    session.disconnect(); // A standby may wait for months, and it would go stale.
    takeLeaseAndRead(reader);
  }

  private void takeLeaseAndRead(Reader reader) throws IOException {
    try {
      writer = lease.acquire(standby);
    } catch (SQLException e) {
      throw server.failure("cannot open", e);
    }
    reread(reader);
  }

  @Override
  public void reread(Reader reader) throws IOException {
    try {
      List<JournalEntry> page = session.query(PAGE, Postgres::entries, Long.MIN_VALUE);
      while (true) {
        // A successor's deletions would look like damage.
        requireLease();
        if (page.isEmpty()) {
          return;
        }
        for (JournalEntry entry : page) {
          reader.read(entry);
        }
        page = session.query(PAGE, Postgres::entries, page.get(page.size() - 1).sequence());
      }
    } catch (SQLException e) {
      throw server.failure("cannot read", e);
    }
  }

  @Override
  public void salvage(StateStore.Salvage finds) throws IOException {
    takeLeaseAndRead(finds::entry);
    archive.readAll(finds);
  }

  private static List<JournalEntry> entries(ResultSet rows) throws SQLException {
    var entries = new ArrayList<JournalEntry>();
    while (rows.next()) {
      entries.add(Sql.entry(rows));
    }
    return entries;
  }

  @Override
  public void append(JournalEntry entry, long deleteFrom, long deleteTo) throws IOException {
    if (deposed != null) {
      throw new Deposed(deposed);
    }
    long sequence = entry.sequence();
    List<ArchiveRecord> records = entry.archived();
    try {
      Outcome outcome =
          session.query(
              APPEND,
              Postgres::outcome,
              writer,
              lease.token(),
              sequence,
              entry.oldestNeeded(),
              entry.bytes(),
              sequence - 1,
              deleteFrom,
              deleteTo,
              records.stream().mapToInt(SqlArchive::stepColumn).toArray(),
              records.stream().mapToLong(record -> record.job().value()).toArray(),
              records.stream().map(ArchiveRecord::state).toArray(String[]::new),
              records.stream().mapToLong(record -> record.endTime().toEpochMilli()).toArray(),
              records.stream()
                  .map(record -> SqlArchive.textColumn(record.user()))
                  .toArray(String[]::new),
              records.stream()
                  .map(record -> SqlArchive.textColumn(record.key()))
                  .toArray(String[]::new),
              records.stream().map(ArchiveRecord::bytes).toArray(byte[][]::new));
      if (!outcome.stillWriter()) {
        throw depose();
      }
      if (outcome.newest() < sequence - 1) {
        throw new IOException(
            "%s has lost commits: it ends at entry %s, not %s. Restart the controller to go on from there"
                .formatted(this, outcome.newest(), sequence - 1));
      }
      String select = "SELECT oldest_needed, content FROM muster_journal WHERE sequence = ?";
      if (!outcome.added()
          && !session.query(select, row -> row.next() && Sql.holds(row, entry), sequence)) {
        throw conflict(entry);
      }
    } catch (SQLException e) {
      throw server.failure("cannot append entry " + sequence + " to", e);
    }
  }

  @Override
  public void check() throws IOException {
    if (deposed != null) {
      throw new Deposed(deposed);
    }
    try {
      requireLease();
    } catch (SQLException e) {
      throw server.failure("cannot reach", e);
    }
  }

  private void requireLease() throws Deposed, SQLException {
    String mine = "SELECT FROM muster_store WHERE id = 1 AND token = ?";
    if (!session.query(mine, ResultSet::next, lease.token())) {
      throw depose();
    }
  }

  @Override
  public JobArchive archive() {
    return archive;
  }

  private static Outcome outcome(ResultSet row) throws SQLException {
    row.next();
    return new Outcome(row.getBoolean(1), row.getBoolean(2), row.getLong(3));
  }

  private Deposed depose() throws SQLException {
    deposed = this + " was taken from writer " + writer + " by " + PostgresLease.holder(session);
    return new Deposed(deposed);
  }

  @Override
  public void close() {
    archive.close();
    session.close();
    lease.close();
  }

  @Override
  public String toString() {
    return server.toString();
  }
}
