package dev.muster.core.shared.session;

import dev.muster.api.JobId;
import dev.muster.api.JobQuery;
import dev.muster.api.JobState;
import dev.muster.api.NodeQuery;
import dev.muster.api.Page;
import dev.muster.core.shared.view.PageView;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Encodings of queries and their pages. Decoding goes through the API's builders and their limits.
 */
final class RequestCodecs {
  static final Codec<JobQuery> JOB_QUERY =
      Codec.record(RequestCodecs::putJobQuery, RequestCodecs::getJobQuery);
  static final Codec<NodeQuery> NODE_QUERY =
      Codec.record(RequestCodecs::putNodeQuery, RequestCodecs::getNodeQuery);

  private static final Codec<Optional<String>> MAYBE_TEXT = Codec.TEXT.optional();
  private static final Codec<Set<JobState>> STATES = Codec.of(JobState.class).set();

  private RequestCodecs() {}

  static <T> Codec<Page<T>> pageOf(Codec<T> item) {
    return item.list()
        .and(MAYBE_TEXT)
        .as(
            page -> new Codec.Pair<>(page.items(), page.next()),
            pair -> new PageView<>(pair.first(), pair.second()));
  }

  private static void putJobQuery(JobQuery query, WireWriter out) {
    MAYBE_TEXT.write(query.after(), out.putInt(query.limit()));
    MAYBE_TEXT.write(query.user(), out);
    STATES.write(query.states(), out);
    Codec.MAP.write(query.attributes(), out);
    out.putLong(query.first().value()).putLong(query.last().value());
  }

  private static JobQuery getJobQuery(WireReader in) {
    JobQuery query = JobQuery.all().limit(in.getInt());
    query = MAYBE_TEXT.read(in).map(query::after).orElse(query);
    query = MAYBE_TEXT.read(in).map(query::ofUser).orElse(query);
    JobState[] states = STATES.read(in).toArray(JobState[]::new);
    query = states.length == 0 ? query : query.inState(states[0], states);
    for (Map.Entry<String, String> attribute : Codec.MAP.read(in).entrySet()) {
      query = query.withAttribute(attribute.getKey(), attribute.getValue());
    }
    return query.between(JobId.of(in.getLong()), JobId.of(in.getLong()));
  }

  private static void putNodeQuery(NodeQuery query, WireWriter out) {
    MAYBE_TEXT.write(query.after(), out.putInt(query.limit()));
    Codec.MAP.write(query.attributes(), out);
  }

  private static NodeQuery getNodeQuery(WireReader in) {
    NodeQuery query = NodeQuery.all().limit(in.getInt());
    query = MAYBE_TEXT.read(in).map(query::after).orElse(query);
    for (Map.Entry<String, String> attribute : Codec.MAP.read(in).entrySet()) {
      query = query.withAttribute(attribute.getKey(), attribute.getValue());
    }
    return query;
  }
}
