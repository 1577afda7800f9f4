package dev.muster.core.shared.session;

import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.WireException;
import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The parts of specs that last went one way in one session, which are named and not sent again.
 * Messages arrive once and in order, so both ends forget the same ones. A session has tables of its
 * own and works out each part's id itself, so a name can only mean what that session has sent.
 */
final class RecentParts {
  private static final int MAX_BYTES = 1 << 20;

  /** The least recently used comes first. */
  private final Map<BigInteger, SpecPart> parts = new LinkedHashMap<>(0, 0.75f, true);

  private long bytes;

  private RecentParts() {}

  /** A codec with an empty table, which must write or else read each payload of its way once. */
  static Codec<Payload> newCodec() {
    Codec<List<SpecPart>> parts = Codec.<SpecPart>fields(new RecentParts()::part).packedList();
    return Codec.fields(
        f -> new Payload(f.field(parts, Payload::parts), f.field(Codec.BYTES, Payload::rest)));
  }

  private SpecPart part(Fields<SpecPart> f) {
    if (f.flag(part -> parts.containsKey(part.id()))) {
      return Optional.ofNullable(parts.get(f.field(SpecPart.ID, SpecPart::id)))
          .orElseThrow(() -> new WireException("it names a part of a spec that it has not sent"));
    }
    SpecPart part = f.field(SpecPart.CODEC, whole -> whole);
    if (part.size() <= MAX_BYTES && parts.put(part.id(), part) == null) {
      bytes += part.size();
    }
    for (var oldest = parts.values().iterator(); bytes > MAX_BYTES; oldest.remove()) {
      bytes -= oldest.next().size();
    }
    return part;
  }
}
