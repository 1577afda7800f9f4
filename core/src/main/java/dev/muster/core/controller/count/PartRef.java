package dev.muster.core.controller.count;

import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.core.shared.protocol.SpecCodec;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.wire.Codec;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Names a part of a spec that is in the store's table of parts. There may be millions, so it holds
 * its id unboxed.
 */
public final class PartRef {
  public static final Codec<List<PartRef>> LIST =
      Codec.<PartRef>fields(
              f ->
                  new PartRef(
                      f.field(SpecPart.ID, PartRef::id),
                      f.flag(PartRef::isEnvironment),
                      f.int32(PartRef::weight)))
          .list();

  private final long high;
  private final long low;

  /** The bytes of heap that the part takes once it is read, negated for a script or an input. */
  private final int signedWeight;

  // Only StoredParts sets these two, in its own copy: how many stowed jobs have it, and its chain.
  int users;
  @Nullable PartRef next;

  private PartRef(UUID id, boolean isEnvironment, int weight) {
    this.high = id.getMostSignificantBits();
    this.low = id.getLeastSignificantBits();
    this.signedWeight = isEnvironment ? weight : -weight;
  }

  private boolean isEnvironment() {
    return signedWeight > 0;
  }

  private int weight() {
    return Math.abs(signedWeight);
  }

  static PartRef to(SpecPart part) {
    return new PartRef(part.id(), !part.environment().isEmpty(), (int) Weights.of(part));
  }

  public UUID id() {
    return new UUID(high, low);
  }

  public static long weightOf(List<PartRef> parts) {
    long sum = 0;
    for (PartRef part : parts) {
      sum += part.weight();
    }
    return sum;
  }

  /** The spec with blanks in the places of these parts, as it is stored. */
  public static JobSpec blank(List<PartRef> parts, JobSpec spec) {
    JobSpec rest = spec;
    Program program = spec.program();
    for (PartRef part : parts) {
      rest =
          part.isEnvironment()
              ? rest.withEnvironment(Map.of())
              : rest.withProgram(SpecCodec.outline(program).withArguments(program.arguments()));
    }
    return rest;
  }

  /** The spec without these parts, so that asking for one throws where a blank would deceive. */
  public static JobSpec abridge(List<PartRef> parts, JobSpec spec) {
    if (parts.size() != 1) {
      return parts.isEmpty() ? spec : spec.abridged();
    }
    return parts.get(0).isEnvironment()
        ? spec.abridged().withProgram(spec.program())
        : spec.abridged().withEnvironment(spec.environment());
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof PartRef ref && ref.high == high && ref.low == low;
  }

  @Override
  public int hashCode() {
    return (int) low;
  }
}
