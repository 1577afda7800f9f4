package dev.muster.jdbc;

import dev.muster.api.spi.Inbox;
import dev.muster.api.spi.JobArchive;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.PartStore;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.StateStore.Deposed;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The journal in PostgreSQL, written by whoever took the lease last. */
final class Postgres implements Database {
  /** At most 1,000 entries, and no more once they have 4 MiB. */
  private static final String PAGE =
      """
      SELECT sequence, oldest_needed, content FROM (
        SELECT *, sum(octet_length(content)) OVER (ORDER BY sequence) AS total
        FROM muster_journal WHERE sequence > ? ORDER BY sequence LIMIT 1000) page
      WHERE total - octet_length(content) < 4194304 ORDER BY sequence""";

  private final PostgresServer server;
  private final boolean standby;
  private final Duration timeout;

  /** For the journal and the lease, whose renewal has to wait for an append's row lock anyway. */
  private final PostgresConnection main;

  /** For what may be slow, and so must hold up no append. */
  private final PostgresConnection side;

  private final boolean ownsSide;
  private final PostgresLease lease;
  private final PostgresSession session;
  private final PostgresArchive archive;
  private final PostgresArchive partReader;
  private final SqlParts parts;
  private final PostgresInbox inbox;
  private volatile long writer;
  private @Nullable String deposed;
  private boolean closed;

  /** Set once a record has met another, as a step does whose number an earlier attempt had. */
  private boolean replacesRecords;

  Postgres(
      PostgresServer server,
      Duration leaseLength,
      Duration timeout,
      boolean standby,
      @Nullable PostgresConnection sharedSide) {
    this.server = server;
    this.standby = standby;
    this.timeout = timeout;
    String token = "muster " + UUID.randomUUID();
    this.main = new PostgresConnection(server, timeout, new PostgresSettings(token, timeout));
    this.side = sharedSide != null ? sharedSide : new PostgresConnection(server, timeout);
    this.ownsSide = sharedSide == null;
    this.lease = new PostgresLease(this, main, token, leaseLength);
    this.session = new PostgresSession(main, token, timeout);
    this.archive =
        new PostgresArchive(server, new PostgresSession(side, "muster archive", timeout));
    // Jobs wait for parts and for the inbox, whose statements are quick. So those do not wait for a
    // search of the archive, but come between two appends, and end in time for the lease's renewal.
    Duration brief = Collections.min(List.of(timeout, PostgresLease.patience(leaseLength)));
    var spare = new PostgresSession(main, token, brief);
    this.partReader =
        new PostgresArchive(server, new PostgresSession(side, "muster archive", timeout, spare));
    this.parts = new SqlParts(partReader, archive, "FOR UPDATE SKIP LOCKED");
    this.inbox =
        new PostgresInbox(
            server,
            new PostgresSession(side, "muster inbox", timeout, spare),
            new PostgresSession(side, "muster inbox", timeout),
            timeout);
  }

  String token() {
    return lease.token();
  }

  @Override
  public void open(Reader reader) throws IOException {
    if (!ownsSide) { // It is a host's standby, and must be able to take over with an empty pool.
      reserveConnections();
    }
    try {
      PostgresSchema.create(session);
    } catch (SQLException e) {
      throw server.failure("cannot open", e);
    }
    takeLeaseAndRead(reader);
    try {
      if (PostgresLease.holder(session).version() < Tables.VERSION) {
        PostgresSchema.migrate(
            new PostgresSession(side, token(), PostgresSchema.MIGRATION_TIMEOUT), timeout);
      }
    } catch (SQLException e) {
      check(); // Losing the lease has an exception of its own.
      throw server.failure("cannot migrate", e);
    }
  }

  private void takeLeaseAndRead(Reader reader) throws IOException {
    try {
      writer = lease.acquire(standby);
    } catch (SQLException e) {
      throw server.failure("cannot open", e);
    }
    reserveConnections();
    reread(reader);
  }

  private synchronized void reserveConnections() {
    if (!closed) {
      main.reserve();
      side.reserve();
    }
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
    if (archive.query("SELECT WHERE to_regclass('muster_part') IS NOT NULL", ResultSet::next)) {
      parts.readAll(finds);
    }
    inbox.reportWaiting(finds);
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
    try {
      if (!add(entry, deleteFrom, deleteTo)) {
        requireStored(entry);
      }
    } catch (SQLException e) {
      throw server.failure("cannot append entry " + entry.sequence() + " to", e);
    }
  }

  private boolean add(JournalEntry entry, long deleteFrom, long deleteTo) throws SQLException {
    try {
      return new PostgresAppend(writer, token(), entry, deleteFrom, deleteTo, replacesRecords)
          .runOn(session);
    } catch (SQLException e) {
      if (replacesRecords || !PostgresServer.isDuplicate(e)) {
        throw e;
      }
      replacesRecords = true;
      return add(entry, deleteFrom, deleteTo);
    }
  }

  /** An entry was not added, which is as it should be only if an earlier try has added it. */
  private void requireStored(JournalEntry entry) throws IOException, SQLException {
    long sequence = entry.sequence();
    String select = "SELECT oldest_needed, content FROM muster_journal WHERE sequence = ?";
    boolean stored = session.query(select, row -> row.next() && Sql.holds(row, entry), sequence);
    long newest =
        session.query(
            "SELECT max(sequence) FROM muster_journal", row -> row.next() ? row.getLong(1) : 0L);
    String mine = "SELECT FROM muster_store WHERE id = 1 AND writer = ? AND token = ? FOR SHARE";
    // This is asked last, so that what a successor has done is not taken for damage.
    if (!session.query(mine, ResultSet::next, writer, lease.token())) {
      throw depose();
    } else if (newest < sequence - 1) {
      throw new IOException(
          "%s has lost commits: it ends at entry %s, not %s. Restart the controller to go on from there"
              .formatted(this, newest, sequence - 1));
    } else if (!stored) {
      throw conflict(entry);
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

  private void requireLease() throws IOException, SQLException {
    String mine = "SELECT FROM muster_store WHERE id = 1 AND token = ?";
    if (!session.query(mine, ResultSet::next, lease.token())) {
      throw depose();
    }
  }

  @Override
  public JobArchive archive() {
    return archive;
  }

  @Override
  public PartStore parts() {
    return parts;
  }

  @Override
  public Optional<Inbox> inbox() {
    return Optional.of(inbox);
  }

  private Deposed depose() throws IOException, SQLException {
    deposed = this + " was taken from writer " + writer + " by " + PostgresLease.holder(session);
    return new Deposed(deposed);
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    archive.close();
    partReader.close();
    inbox.close();
    session.close();
    main.interrupt();
    lease.close();
    main.close();
    if (ownsSide) {
      side.close();
    } else if (writer != 0) {
      side.interrupt();
    }
    inbox.awaitClosed();
  }

  @Override
  public String toString() {
    return server.toString();
  }
}
