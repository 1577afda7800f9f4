package dev.muster.core.agent.work;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.SharedParts;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps orders in the agent's journal, with each of their {@linkplain SharedParts shared parts} in
 * a fact of its own. A part outlives its last order for a while, since the next may need it.
 */
final class StoredOrders {
  private static final Duration UNUSED_KEPT = Duration.ofMinutes(1);

  private final SharedParts layouts = new SharedParts(this::writePart, this::readPart);
  final Codec<JobOutline> outline = layouts.outlines();

  /** The node's rank in a step, and the launch order. */
  final Codec<Codec.Pair<Integer, Order>> launch = Codec.INT.and(layouts.orders());

  private final Journal journal;
  private final Timers timers;
  private final Map<String, Part> byContent = new HashMap<>();
  private final Map<Long, Part> recovered = new HashMap<>();
  private final Map<Fact, List<Part>> partsOf = new HashMap<>();
  private final Set<Part> unused = new LinkedHashSet<>();

  /** The parts of the fact that is being written or read. */
  private List<Part> named = List.of();

  private long lastNumber;
  private long unusedBytes;
  private boolean sweepDue;

  private static final class Part {
    final long number;
    final String content;
    SharedParts.@Nullable Known known;
    int users;

    Part(long number, String content) {
      this.number = number;
      this.content = content;
    }
  }

  StoredOrders(Journal journal, Timers timers) {
    this.journal = journal;
    this.timers = timers;
  }

  /** Stores a new fact by one of this class's codecs. */
  <T> void put(Fact fact, Codec<T> codec, T value) {
    if (journal.isKept()) {
      begin(fact);
      journal.put(fact, codec, value);
    }
  }

  void remove(Fact fact) {
    journal.remove(fact);
    release(partsOf.remove(fact));
  }

  /** Reads the parts. Call it before {@link #find}. */
  void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.SHARED_PART,
        Codec.BYTES,
        (fact, bytes) -> {
          Part part = add(fact.owner(), new String(bytes, ISO_8859_1));
          part.known = new SharedParts.Known(bytes);
          recovered.put(part.number, part);
          lastNumber = part.number;
        });
  }

  <T> Optional<T> find(Recovered stored, Fact fact, Codec<T> codec) {
    begin(fact);
    return stored.find(fact, codec);
  }

  private void begin(Fact fact) {
    named = new ArrayList<>(0);
    release(partsOf.put(fact, named));
  }

  private void writePart(String content, WireWriter out) {
    Part part = byContent.get(content);
    if (part == null) {
      part = add(++lastNumber, content);
      journal.put(Fact.Kind.SHARED_PART.of(part.number), Codec.BYTES, content.getBytes(ISO_8859_1));
    }
    use(part);
    Codec.LONG.write(part.number, out);
  }

  private SharedParts.@Nullable Known readPart(WireReader in) {
    Part part = recovered.get(Codec.LONG.read(in));
    if (part == null) {
      return null;
    }
    use(part);
    return part.known;
  }

  private Part add(long number, String content) {
    Part part = new Part(number, content);
    byContent.put(content, part);
    becameUnused(part);
    return part;
  }

  private void use(Part part) {
    named.add(part);
    if (part.users++ == 0) {
      unused.remove(part);
      unusedBytes -= part.content.length();
    }
  }

  private void release(@Nullable List<Part> parts) {
    if (parts != null) {
      for (Part part : parts) {
        if (--part.users == 0) {
          becameUnused(part);
        }
      }
      if (unused.size() > SharedParts.MAX_PARTS || unusedBytes > SharedParts.MAX_BYTES) {
        sweep();
      }
    }
  }

  private void becameUnused(Part part) {
    unused.add(part);
    unusedBytes += part.content.length();
    if (!sweepDue) {
      sweepDue = true;
      timers.after(
          UNUSED_KEPT,
          () -> {
            sweepDue = false;
            sweep();
          });
    }
  }

  private void sweep() {
    for (Part part : unused) {
      byContent.remove(part.content);
      recovered.remove(part.number);
      journal.remove(Fact.Kind.SHARED_PART.of(part.number));
    }
    unused.clear();
    unusedBytes = 0;
  }
}
