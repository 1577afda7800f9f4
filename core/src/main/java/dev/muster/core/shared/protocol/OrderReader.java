package dev.muster.core.shared.protocol;

import dev.muster.core.shared.protocol.SharedParts.Known;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads the orders of one controller, and remembers the parts of them that it has numbered. */
public final class OrderReader {
  private final NavigableMap<Long, Known> parts = new TreeMap<>();
  private final Codec<Optional<Order>> orders =
      new SharedParts((part, out) -> {}, this::readPart).orders().ifKnown();
  private long bytes;

  /** Empty for an order of a later version, or one that has to come again with all its parts. */
  public Optional<Order> read(WireReader body) {
    try {
      return orders.read(body);
    } catch (SharedParts.Missing e) {
      return Optional.empty();
    }
  }

  public Optional<Order> read(byte[] body) {
    return read(new WireReader(body));
  }

  private @Nullable Known readPart(WireReader in) {
    long number = in.getLong();
    if (!in.getBoolean()) {
      return parts.get(number);
    }
    Known part = new Known(in.getBytes());
    Known earlier = parts.put(number, part);
    bytes += part.size() - (earlier == null ? 0 : earlier.size());
    while (parts.size() > SharedParts.MAX_PARTS || bytes > SharedParts.MAX_BYTES) {
      bytes -= parts.pollFirstEntry().getValue().size();
    }
    return part;
  }
}
