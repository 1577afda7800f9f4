package dev.muster.jdbc;

import dev.muster.api.spi.PartRecord;
import dev.muster.api.spi.PartStore;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/** The table {@code muster_part}. */
final class SqlParts implements PartStore {
  private static final int ID_BYTES = 2 * Long.BYTES;
  private static final int EXPIRED_PER_CALL = 200;

  /** A part may have 8 MiB, and a driver may fetch all rows at once. */
  private static final int SALVAGED_PER_CALL = 8;

  private final SqlArchive reader;
  private final SqlArchive writer;
  private final String locking;

  /**
   * It runs its statements as those archives do.
   *
   * @param locking ends the query for expired rows, and passes over those that an append renews
   */
  SqlParts(SqlArchive reader, SqlArchive writer, String locking) {
    this.reader = reader;
    this.writer = writer;
    this.locking = locking;
  }

  @Override
  public Map<UUID, byte[]> read(Set<UUID> ids) throws IOException {
    Map<UUID, byte[]> found = new HashMap<>();
    if (!ids.isEmpty()) {
      select(
              "id IN " + SqlArchive.placeholders(ids.size()),
              ids.stream().map(SqlParts::idColumn).toArray())
          .forEach(part -> found.put(part.id(), part.bytes().orElseThrow()));
    }
    return found;
  }

  @Override
  public boolean expire(Instant lastUsedBefore) throws IOException {
    String delete =
        "DELETE FROM muster_part WHERE id IN (SELECT id FROM muster_part WHERE last_use < ? ORDER BY last_use LIMIT ? %s)";
    return writer.update(delete.formatted(locking), lastUsedBefore.toEpochMilli(), EXPIRED_PER_CALL)
        == EXPIRED_PER_CALL;
  }

  void readAll(StateStore.Salvage finds) throws IOException {
    for (byte[] after = {}; ; ) {
      List<PartRecord> page = select("id > ? ORDER BY id LIMIT ?", after, SALVAGED_PER_CALL);
      if (page.isEmpty()) {
        return;
      }
      for (PartRecord part : page) {
        finds.part(part);
        after = idColumn(part.id());
      }
    }
  }

  private List<PartRecord> select(String where, Object... values) throws IOException {
    return reader.query(
        "SELECT id, last_use, content FROM muster_part WHERE " + where,
        rows -> {
          List<PartRecord> parts = new ArrayList<>();
          while (rows.next()) {
            parts.add(record(rows));
          }
          return parts;
        },
        values);
  }

  static PartRecord record(ResultSet row) throws SQLException {
    byte[] column = row.getBytes("id");
    if (column == null || column.length != ID_BYTES) {
      throw new SQLException("a row of muster_part has no id");
    }
    ByteBuffer id = ByteBuffer.wrap(column);
    return PartRecord.of(
        new UUID(id.getLong(), id.getLong()),
        Instant.ofEpochMilli(row.getLong("last_use")),
        Sql.content(row));
  }

  static byte[] idColumn(UUID id) {
    ByteBuffer bytes = ByteBuffer.allocate(ID_BYTES);
    return bytes.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits()).array();
  }
}
