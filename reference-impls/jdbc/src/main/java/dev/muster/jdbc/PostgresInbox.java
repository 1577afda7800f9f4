package dev.muster.jdbc;

import dev.muster.api.JobId;
import dev.muster.api.spi.Inbox;
import dev.muster.api.spi.InboxAnswer;
import dev.muster.api.spi.InboxEntry;
import dev.muster.api.spi.StateStore;
import dev.muster.jdbc.PostgresListener.Channel;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The controller's side of the table {@code muster_inbox}. A row waits until it is answered, and no
 * cursor passes it by, so transactions may commit in any order.
 */
final class PostgresInbox implements Inbox {
  private static final Logger log = LoggerFactory.getLogger(PostgresInbox.class);

  /** At most 256 entries, and no more once they have 4 MiB. */
  private static final String READ =
      """
      SELECT id, content FROM (
        SELECT *, sum(octet_length(content)) OVER (ORDER BY sequence) AS total FROM muster_inbox
        WHERE answered IS NULL AND id NOT IN (SELECT unnest(?::uuid[]))
        ORDER BY sequence LIMIT 256) page
      WHERE total - octet_length(content) < 4194304 ORDER BY sequence""";

  // A refused job keeps its spec, for whoever wants to submit it again.
  private static final String ANSWER =
      """
      WITH changed AS (
        UPDATE muster_inbox inbox SET answered = clock_timestamp(), job = given.job,
          code = given.code, reason = given.reason,
          content = CASE WHEN given.job IS NULL THEN content ELSE '' END
        FROM unnest(?::uuid[], ?::bigint[], ?::text[], ?::text[]) given (id, job, code, reason)
        WHERE inbox.id = given.id AND inbox.answered IS NULL RETURNING inbox.id)
      SELECT count(pg_notify(%s, id::text)) FROM changed"""
          .formatted(Channel.ANSWERED.sql);

  // A few old answers go with each check, so that none is slow.
  private static final String CHECK =
      """
      WITH expired AS (
        DELETE FROM muster_inbox WHERE id = ANY (ARRAY(
          (SELECT id FROM muster_inbox
            WHERE job IS NOT NULL AND answered < now() - interval '7 days' LIMIT 5000)
          UNION ALL (SELECT id FROM muster_inbox
            WHERE code IS NOT NULL AND answered < now() - interval '90 days' LIMIT 100))))
      SELECT FROM muster_inbox WHERE answered IS NULL LIMIT 1""";

  private final PostgresServer server;
  private final PostgresSession session;
  private final PostgresSession checks;
  private final PostgresListener listener;
  private volatile Runnable wake = () -> {};
  private boolean begun;

  /** A check may be slow, since it deletes old answers, and so it has a session of its own. */
  PostgresInbox(
      PostgresServer server, PostgresSession session, PostgresSession checks, Duration timeout) {
    this.checks = checks;
    this.server = server;
    this.session = session;
    this.listener =
        new PostgresListener(server, timeout, Channel.SUBMITTED, any -> wake.run(), this::check);
  }

  @Override
  public synchronized void watch(Runnable action) {
    wake = action;
    if (begun) {
      action.run();
    } else {
      begun = true;
      listener.start();
    }
  }

  private void check() {
    try {
      if (checks.query(CHECK, ResultSet::next)) {
        wake.run();
      }
    } catch (SQLException e) {
      log.debug("Checking the inbox of {}: {}", server, PostgresServer.describe(e));
    }
  }

  @Override
  public List<InboxEntry> read(Set<UUID> except) throws IOException {
    try {
      return session.query(READ, PostgresInbox::entries, texts(except, Optional::of));
    } catch (SQLException e) {
      throw server.failure("cannot read the inbox of", e);
    }
  }

  private static List<InboxEntry> entries(ResultSet rows) throws SQLException {
    List<InboxEntry> entries = new ArrayList<>();
    while (rows.next()) {
      entries.add(InboxEntry.of(rows.getObject("id", UUID.class), Sql.content(rows)));
    }
    return entries;
  }

  @Override
  public void answer(List<InboxAnswer> answers) throws IOException {
    try {
      session.query(
          ANSWER,
          ResultSet::next,
          texts(answers, answer -> Optional.of(answer.id())),
          texts(answers, answer -> answer.job().map(JobId::value)),
          texts(answers, answer -> answer.refusal().map(refusal -> refusal.code().name())),
          texts(answers, answer -> answer.refusal().map(Throwable::getMessage)));
    } catch (SQLException e) {
      throw server.failure("cannot answer the inbox of", e);
    }
  }

  /** One parameter: an array with a text or a null for each item. */
  static <T> Object texts(Iterable<T> items, Function<T, Optional<?>> value) {
    List<@Nullable String> texts = new ArrayList<>();
    items.forEach(item -> texts.add(value.apply(item).map(Object::toString).orElse(null)));
    return texts.toArray(String[]::new);
  }

  /** A repair does not copy the inbox, and must say so. A store of version 1 has none. */
  void reportWaiting(StateStore.Salvage finds) throws IOException {
    String exists = "SELECT WHERE to_regclass('muster_inbox') IS NOT NULL";
    String count = "SELECT count(*) FROM muster_inbox WHERE answered IS NULL";
    try {
      long waiting =
          session.query(exists, ResultSet::next)
              ? session.query(count, row -> row.next() ? row.getLong(1) : 0L)
              : 0;
      if (waiting > 0) {
        finds.lost(
            "The table muster_inbox has "
                + waiting
                + " submissions with no answer, which are not copied");
      }
    } catch (SQLException e) {
      throw server.failure("cannot read the inbox of", e);
    }
  }

  synchronized void close() {
    begun = true;
    session.close();
    checks.close();
    listener.close();
  }

  void awaitClosed() {
    listener.awaitClosed();
  }
}
