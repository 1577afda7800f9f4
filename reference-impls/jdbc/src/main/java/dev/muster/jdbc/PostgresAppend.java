package dev.muster.jdbc;

import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.PartRecord;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * The one statement that adds an entry to the journal, with all that shares its transaction. It has
 * only the clauses that the entry needs, since the server sets up each one even for no rows.
 */
final class PostgresAppend {
  // The row lock makes a takeover come either before this statement, which then finds another
  // writer, or after its commit, so that the new writer replays the entry. Asking for the entry's
  // predecessor keeps out both a late duplicate and a gap after the database has lost commits.
  private static final String ADD =
      """
      INSERT INTO muster_journal SELECT ?, ?, ? FROM muster_store
      WHERE id = 1 AND writer = ? AND token = ?
        AND (SELECT coalesce(max(sequence), 0) FROM muster_journal) = ?
        AND current_setting('fsync')::boolean AND %s IS NOT NULL
      FOR SHARE ON CONFLICT DO NOTHING RETURNING 1"""
          .formatted(PostgresSettings.SYNCHRONOUS);

  private static final String DELETE =
      """
      , deleted AS (
        DELETE FROM muster_journal
        WHERE sequence >= ? AND sequence < ? AND EXISTS (SELECT FROM added))""";

  private static final String ARCHIVE =
      """
      , archived AS (
        INSERT INTO muster_archive SELECT * FROM unnest(
          ?::integer[], ?::bigint[], ?::text[], ?::bigint[], ?::text[], ?::text[], ?::bytea[])
        WHERE EXISTS (SELECT FROM added)""";

  private static final String REPLACING =
      """
      ON CONFLICT (step, job) DO UPDATE SET state = excluded.state, ended = excluded.ended,
        user_name = excluded.user_name, submission_key = excluded.submission_key,
        content = excluded.content""";

  private static final String ARCHIVE_NEW = ARCHIVE + ")";
  private static final String ARCHIVE_OR_REPLACE = ARCHIVE + " " + REPLACING + ")";

  // A part with no content is renewed.
  private static final String PARTS =
      """
      , parts AS (
        SELECT * FROM unnest(?::bytea[], ?::bigint[], ?::bytea[]) AS part (id, last_use, content)
        WHERE EXISTS (SELECT FROM added)
      ), stored AS (
        INSERT INTO muster_part SELECT * FROM parts WHERE content IS NOT NULL
        ON CONFLICT (id) DO UPDATE SET last_use = excluded.last_use, content = excluded.content
      ), renewed AS (
        UPDATE muster_part SET last_use = parts.last_use FROM parts
        WHERE parts.content IS NULL AND muster_part.id = parts.id)""";

  private final StringBuilder clauses = new StringBuilder();
  private final List<Object> values = new ArrayList<>();

  /**
   * The range of entries to delete is as {@link Database#append} has it.
   *
   * @param replaces whether a record may replace another, which takes the server a sixth longer
   */
  PostgresAppend(
      long writer,
      String token,
      JournalEntry entry,
      long deleteFrom,
      long deleteTo,
      boolean replaces) {
    long sequence = entry.sequence();
    Collections.addAll(
        values, sequence, entry.oldestNeeded(), entry.bytes(), writer, token, sequence - 1);
    if (deleteFrom < deleteTo) {
      add(DELETE, deleteFrom, deleteTo);
    }
    if (!entry.archived().isEmpty()) {
      archive(entry.archived(), replaces);
    }
    if (!entry.parts().isEmpty()) {
      store(entry.parts());
    }
  }

  /**
   * Returns false, and has changed nothing, unless it is the writer, the entry is the next, and the
   * server has fsync on.
   */
  boolean runOn(PostgresSession session) throws SQLException {
    String sql =
        clauses.isEmpty() ? ADD : "WITH added AS (" + ADD + ")" + clauses + " SELECT FROM added";
    return session.queryAlone(sql, ResultSet::next, values.toArray());
  }

  private void archive(List<ArchiveRecord> records, boolean replaces) {
    add(
        replaces ? ARCHIVE_OR_REPLACE : ARCHIVE_NEW,
        records.stream().mapToInt(SqlArchive::stepColumn).toArray(),
        records.stream().mapToLong(record -> record.job().value()).toArray(),
        records.stream().map(ArchiveRecord::state).toArray(String[]::new),
        records.stream().mapToLong(record -> record.endTime().toEpochMilli()).toArray(),
        records.stream().map(record -> SqlArchive.textColumn(record.user())).toArray(String[]::new),
        records.stream().map(record -> SqlArchive.textColumn(record.key())).toArray(String[]::new),
        records.stream().map(ArchiveRecord::bytes).toArray(byte[][]::new));
  }

  private void store(List<PartRecord> parts) {
    add(
        PARTS,
        parts.stream().map(part -> SqlParts.idColumn(part.id())).toArray(byte[][]::new),
        parts.stream().mapToLong(part -> part.lastUse().toEpochMilli()).toArray(),
        parts.stream().map(part -> part.bytes().orElse(null)).toArray(byte[][]::new));
  }

  private void add(String clause, Object... parameters) {
    clauses.append(clause);
    Collections.addAll(values, parameters);
  }
}
