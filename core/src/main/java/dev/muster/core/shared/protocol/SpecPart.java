package dev.muster.core.shared.protocol;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.MapMaker;
import com.google.common.hash.Hashing;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.api.WorkSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Codec.Pair;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * What like jobs share: either an environment, or a script or function's input without arguments.
 * Two parts are the same if their encodings are, so the order of variables counts.
 *
 * @param id the last 128 bits of the SHA-256 of its encoding. Stored facts name it, so the encoding
 *     must never change
 * @param size the bytes in its encoding
 */
public record SpecPart(UUID id, int size, Map<String, String> environment, Program program) {
  public static final Codec<UUID> ID =
      Codec.fields(
          f ->
              new UUID(
                  f.fixed64(UUID::getMostSignificantBits),
                  f.fixed64(UUID::getLeastSignificantBits)));
  public static final Codec<List<UUID>> IDS = ID.packedList();

  /** A smaller part stays in its spec, where it costs less than a reference would. */
  public static final int MIN_SIZE = 256;

  /** So many variables are worth sharing however short they are, so none has to be looked at. */
  private static final int MANY_VARIABLES = 32;

  private static final int ID_BYTES = 2 * Long.BYTES;
  private static final Codec<Pair<Map<String, String>, Program>> CONTENT =
      Codec.MAP.and(SpecCodec.PROGRAM);
  public static final Codec<SpecPart> CODEC =
      CONTENT.as(part -> new Pair<>(part.environment, part.program), SpecPart::checked);

  /** With its id, which the reader trusts, and so only for bytes that are under a checksum. */
  public static final Codec<SpecPart> WITH_ID =
      Codec.fields(
          f -> {
            UUID id = f.field(ID, SpecPart::id);
            int size = f.int32(SpecPart::size);
            var content = f.field(CONTENT, part -> new Pair<>(part.environment, part.program));
            return f.make(() -> known(id, size, content));
          });

  /** Ids and sizes by identity, so that each object is hashed once, by the first thread to ask. */
  private static final Map<Object, Pair<UUID, Integer>> HASHES =
      new MapMaker().weakKeys().makeMap();

  /** The parts of a spec that are worth sharing. */
  public static List<SpecPart> of(WorkSpec spec) {
    SpecPart program =
        isWorthSharing(spec.program())
            ? of(Map.of(), spec.program().withArguments(List.of()))
            : null;
    if (spec.isAbridged() || !isWorthSharing(spec.environment())) {
      return program == null ? List.of() : List.of(program);
    }
    SpecPart environment = of(spec.environment(), Program.none());
    return program == null ? List.of(environment) : List.of(environment, program);
  }

  private static SpecPart of(Map<String, String> environment, Program program) {
    Object object = environment.isEmpty() ? program : environment;
    var hash = HASHES.get(object);
    if (hash == null) {
      byte[] bytes = CONTENT.toBytes(new Pair<>(environment, program));
      hash = new Pair<>(idOf(bytes), bytes.length);
      HASHES.put(object, hash);
    }
    return new SpecPart(hash.first(), hash.second(), environment, program);
  }

  public static UUID idOf(byte[] encoding) {
    byte[] hash = Hashing.sha256().hashBytes(encoding).asBytes();
    ByteBuffer last = ByteBuffer.wrap(hash, hash.length - ID_BYTES, ID_BYTES);
    return new UUID(last.getLong(), last.getLong());
  }

  private static SpecPart known(UUID id, int size, Pair<Map<String, String>, Program> content) {
    JobSpec spec = JobSpec.of(content.second()).environment(content.first()).build();
    Object object = spec.environment().isEmpty() ? spec.program() : spec.environment();
    HASHES.put(object, new Pair<>(id, size));
    return new SpecPart(id, size, spec.environment(), spec.program());
  }

  /** Specs share a map only if a builder has checked it. */
  private static SpecPart checked(Pair<Map<String, String>, Program> content) {
    List<SpecPart> parts = of(JobSpec.of(content.second()).environment(content.first()).build());
    return requireNonNull(Iterables.getOnlyElement(parts));
  }

  public static boolean isWorthSharing(Program program) {
    return program.size() >= MIN_SIZE;
  }

  public static boolean isWorthSharing(Map<String, String> environment) {
    if (environment.isEmpty() || environment.size() >= MANY_VARIABLES) {
      return !environment.isEmpty();
    }
    int length = 0;
    for (var all = environment.entrySet().iterator(); length < MIN_SIZE && all.hasNext(); ) {
      Map.Entry<String, String> variable = all.next();
      length += variable.getKey().length() + variable.getValue().length();
    }
    return length >= MIN_SIZE;
  }

  /** The spec with blanks in the places of these parts. */
  public static <S extends WorkSpec> S remove(List<SpecPart> parts, S spec) {
    return replace(parts, spec, true);
  }

  /** The spec with these parts in their places. */
  public static <S extends WorkSpec> S insert(List<SpecPart> parts, S spec) {
    for (SpecPart part : parts) {
      if (!part.isIn(spec)) {
        return replace(parts, spec, false);
      }
    }
    return spec;
  }

  @SuppressWarnings("ReferenceEquality") // Only the very same object is shared.
  private boolean isIn(WorkSpec spec) {
    return environment.isEmpty()
        ? spec.program().withArguments(List.of()) == program
        : !spec.isAbridged() && spec.environment() == environment;
  }

  @SuppressWarnings("unchecked") // It builds a spec of the kind that it was given.
  private static <S extends WorkSpec> S replace(List<SpecPart> parts, S spec, boolean blank) {
    WorkSpec next = spec;
    for (SpecPart part : parts) {
      if (!part.environment.isEmpty()) {
        Map<String, String> variables = blank ? Map.of() : part.environment;
        next =
            next instanceof JobSpec job
                ? job.withEnvironment(variables)
                : ((StepSpec) next).toBuilder().removeVariables().environment(variables).build();
      } else {
        Program bare = blank ? SpecCodec.outline(part.program) : part.program;
        Program program = bare.withArguments(spec.program().arguments());
        next =
            next instanceof JobSpec job
                ? job.withProgram(program)
                : ((StepSpec) next).toBuilder().program(program).build();
      }
    }
    return (S) next;
  }
}
