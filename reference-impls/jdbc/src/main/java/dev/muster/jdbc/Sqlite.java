package dev.muster.jdbc;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.JobArchive;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.PartStore;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.SQLiteOpenMode;

/** The journal in one SQLite file, in WAL mode, with an fsync for each commit. */
final class Sqlite implements Database {
  private static final Logger log = LoggerFactory.getLogger(Sqlite.class);

  /** "MUST", in the file's header. */
  private static final int APPLICATION_ID = 0x4d555354;

  private static final int SMALLEST_PAGE = 512;

  private final Path directory;
  private final Path file;
  private final Mounts mounts;
  private final SqliteArchive archive = new SqliteArchive(this);

  /** Parts have a connection of their own, so that no launch waits for a search of the archive. */
  private final SqliteArchive partReader = new SqliteArchive(this);

  private final SqlParts parts = new SqlParts(partReader, partReader, "");
  private @Nullable StoreDirectory lock;
  private @Nullable Object inode;
  private @Nullable SqliteWriter writer;
  private boolean closed;

  Sqlite(Path directory, Mounts mounts) {
    this.mounts = mounts;
    this.directory = directory;
    this.file = directory.resolve(StoreDirectory.DATABASE);
  }

  @Override
  public synchronized void open(Reader reader) throws IOException {
    if (closed) {
      throw closed();
    }
    try {
      mounts.requireLocal(directory);
      takeLock();
      if (!Files.exists(file)) {
        create();
      }
      // SQLite would take such a file for a new database, and delete its log.
      if (Files.size(file) < SMALLEST_PAGE) {
        throw damaged("it has only " + Files.size(file) + " bytes");
      }
      inode = StoreDirectory.inode(file);
      int version;
      // Read-only, because closing a writable connection would fold the log into a refused file.
      try (Connection connection = connect(file, /* readOnly= */ true)) {
        version = checkIdentity(connection);
        Optional<String> damage = damageInLog(connection);
        if (damage.isPresent()) {
          throw damaged(damage.get());
        }
        checkJournal(connection);
        replay(connection, reader);
      }
      Connection connection = writer().connection();
      if (version < Tables.VERSION) {
        execute(connection, Tables.SQLITE_CHANGES);
        connection.commit();
      }
    } catch (FileSystemException e) {
      throw new IOException("cannot open " + this + ": " + e, e);
    } catch (SQLException e) {
      throw failure("cannot open", e);
    }
  }

  @Override
  public synchronized void reread(Reader reader) throws IOException {
    check();
    try (Connection connection = newReader()) {
      replay(connection, reader);
    } catch (SQLException e) {
      throw failure("cannot read", e);
    }
  }

  @Override
  public synchronized void salvage(StateStore.Salvage finds) throws IOException {
    if (!Files.exists(file) || Files.size(file) < SMALLEST_PAGE) {
      throw new IOException(file + " is missing or empty, so there is nothing to repair");
    }
    takeLock();
    try (Connection connection = newReader()) {
      // Without this, SQLite reads nothing of a file that is shorter than its header says.
      try (var statement = connection.createStatement()) {
        statement.execute("PRAGMA writable_schema = ON");
      }
      int version = checkIdentity(connection);
      damageInLog(connection).ifPresent(finds::lost);
      SqliteSalvage.read(connection, version, finds);
    } catch (SQLException e) {
      throw new IOException(file + " is beyond repair: " + e.getMessage(), e);
    }
  }

  private void takeLock() throws IOException {
    lock =
        StoreDirectory.tryLock(directory)
            .orElseThrow(() -> new IOException(directory + " is in use by another controller"));
  }

  /** Under another name first, so that a file with the real name is whole or else damaged. */
  private void create() throws IOException, SQLException {
    Path wal = Path.of(file + "-wal");
    if (Files.exists(wal)) {
      throw damaged("it is missing, but " + wal + " is there");
    }
    Path draft = Path.of(file + ".new");
    for (String suffix : List.of("-journal", "-wal", "-shm", "")) {
      Files.deleteIfExists(Path.of(draft + suffix));
    }
    StoreDirectory.createPrivateFile(draft);
    try (Connection connection = connect(draft, /* readOnly= */ false)) {
      execute(
          connection,
          List.of("PRAGMA application_id = " + APPLICATION_ID, "PRAGMA user_version = 1"));
      execute(connection, Tables.SQLITE_VERSION_1);
      ask(connection, "PRAGMA journal_mode = WAL");
    }
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    StoreDirectory.sync(directory);
  }

  private static void execute(Connection connection, List<String> statements) throws SQLException {
    for (String sql : statements) {
      try (var statement = connection.prepareStatement(sql)) {
        statement.execute();
      }
    }
  }

  /** Returns the schema's version. */
  private int checkIdentity(Connection connection) throws IOException, SQLException {
    if (Integer.parseInt(ask(connection, "PRAGMA application_id")) != APPLICATION_ID) {
      throw new IOException(file + " is another program's database");
    }
    int version = Integer.parseInt(ask(connection, "PRAGMA user_version"));
    Database.checkVersion(this, version);
    return version;
  }

  private Optional<String> damageInLog(Connection connection) throws IOException, SQLException {
    Path wal = Path.of(file + "-wal");
    return WriteAheadLog.damageIn(wal, Integer.parseInt(ask(connection, "PRAGMA page_size")))
        .stream()
        .mapToObj(
            offset ->
                wal + " cannot be read from byte " + offset + " on, although later commits follow")
        .findFirst();
  }

  private void checkJournal(Connection connection) throws IOException, SQLException {
    // Not the archive, whose size must not decide how long a start takes.
    String verdict = ask(connection, "PRAGMA quick_check(muster_journal)");
    if (!verdict.equals("ok")) {
      throw damaged(verdict.replace('\n', ' '));
    }
  }

  private static void replay(Connection connection, Reader reader)
      throws IOException, SQLException {
    String sql = "SELECT sequence, oldest_needed, content FROM muster_journal ORDER BY sequence";
    try (var select = connection.prepareStatement(sql);
        var rows = select.executeQuery()) {
      while (rows.next()) {
        reader.read(Sql.entry(rows));
      }
    }
  }

  @Override
  public synchronized void append(JournalEntry entry, long deleteFrom, long deleteTo)
      throws IOException {
    check();
    try {
      if (!writer().append(entry, deleteFrom, deleteTo)) {
        throw conflict(entry);
      }
    } catch (SQLException e) {
      disconnect(); // Only some errors roll the transaction back. This always does.
      throw failure("cannot append entry " + entry.sequence() + " to", e);
    }
  }

  @Override
  public synchronized void check() throws IOException {
    if (lock == null) {
      throw closed();
    }
    lock.checkHeld();
    if (!StoreDirectory.isStill(file, requireNonNull(inode))) {
      throw new IOException(file + " was removed or replaced while in use");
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

  /** One statement in a transaction of its own. Returns how many rows changed. */
  synchronized int update(String sql, Object... values) throws IOException {
    check();
    try (var statement = Sql.prepare(writer().connection(), sql, values)) {
      int changed = statement.executeUpdate();
      writer().connection().commit();
      return changed;
    } catch (SQLException e) {
      disconnect();
      throw failure("cannot write to", e);
    }
  }

  Connection newReader() throws SQLException {
    return connect(file, /* readOnly= */ true);
  }

  private SqliteWriter writer() throws SQLException {
    if (writer == null) {
      Connection connection = connect(file, /* readOnly= */ false);
      writer = new SqliteWriter(connection);
      ask(connection, "PRAGMA journal_mode = WAL"); // A restored backup may be in another mode.
      connection.setAutoCommit(false);
    }
    return writer;
  }

  private static Connection connect(Path path, boolean readOnly) throws SQLException {
    var config = new SQLiteConfig();
    config.setReadOnly(readOnly);
    config.resetOpenMode(SQLiteOpenMode.CREATE);
    config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
    config.enableFullSync(true); // On macOS, fsync alone leaves the data in the drive's cache.
    config.setBusyTimeout(5_000);
    config.setJournalSizeLimit(64 << 20);
    config.setGetGeneratedKeys(false);
    return config.createConnection("jdbc:sqlite:" + path.toUri());
  }

  private static String ask(Connection connection, String sql) throws SQLException {
    try (var statement = connection.prepareStatement(sql);
        var row = statement.executeQuery()) {
      row.next();
      return row.getString(1);
    }
  }

  IOException failure(String what, SQLException e) {
    int code = e.getErrorCode();
    if (code == SQLiteErrorCode.SQLITE_CORRUPT.code || code == SQLiteErrorCode.SQLITE_NOTADB.code) {
      return damaged(String.valueOf(e.getMessage()));
    }
    return new IOException(what + " " + this + ": " + e.getMessage(), e);
  }

  private void disconnect() {
    try (SqliteWriter old = writer) {
      writer = null;
    } catch (SQLException e) {
      log.warn("Could not close {}", this, e);
    }
  }

  @Override
  public void close() {
    archive.close(); // First, since only the last connection to close folds the log into the file.
    partReader.close();
    closeWriter();
  }

  private synchronized void closeWriter() {
    closed = true;
    disconnect();
    try {
      if (lock != null) {
        lock.unlock();
      }
    } catch (IOException e) {
      log.warn("Could not unlock {}", directory, e);
    }
    lock = null;
  }

  @Override
  public String toString() {
    return file.toString();
  }
}
