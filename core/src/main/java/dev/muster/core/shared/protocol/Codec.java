package dev.muster.core.shared.protocol;

import com.google.common.collect.ImmutableSet;
import com.google.common.primitives.Ints;
import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.PrivateData;
import dev.muster.api.RebootSpec;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Writes and reads one type of value. */
public record Codec<T>(BiConsumer<T, WireWriter> writer, Function<WireReader, T> reader) {
  public static final Codec<Boolean> FLAG =
      new Codec<>((value, out) -> out.putBoolean(value), WireReader::getBoolean);
  public static final Codec<Long> LONG =
      new Codec<>((value, out) -> out.putLong(value), WireReader::getLong);
  public static final Codec<String> TEXT =
      new Codec<>((value, out) -> out.putString(value), WireReader::getString);
  public static final Codec<JobId> JOB_ID =
      new Codec<>(
          (id, out) -> out.putLong(id.array().orElse(id).value()).putInt(id.index().orElse(-1) + 1),
          in -> {
            JobId id = JobId.of(in.getLong());
            int index = in.getInt() - 1;
            return index < 0 ? id : id.task(index);
          });
  public static final Codec<Signal> SIGNAL =
      LONG.as(signal -> (long) signal.number(), number -> Signal.of(Ints.saturatedCast(number)));
  public static final Codec<HostList> HOSTS = TEXT.as(HostList::toString, HostList::parse);
  public static final Codec<Map<String, String>> MAP =
      new Codec<>(
          (map, out) -> Fields.putMap(out, map),
          in -> Collections.unmodifiableMap(Fields.getMap(in)));
  public static final Codec<List<Integer>> INTS =
      new Codec<>(
          (values, out) -> out.putInts(Ints.toArray(values)),
          in -> Collections.unmodifiableList(Ints.asList(in.getInts())));
  public static final Codec<StepId> STEP_ID =
      new Codec<>(
          (id, out) -> {
            JOB_ID.write(id.job(), out);
            out.putInt(StepNumber.of(id));
          },
          in -> StepNumber.toId(JOB_ID.read(in), in.getInt()));
  public static final Codec<Duration> DURATION =
      new Codec<>(
          (value, out) -> out.putLong(value.getSeconds()).putInt(value.getNano()),
          in -> Duration.ofSeconds(in.getLong(), in.getInt()));
  public static final Codec<Instant> INSTANT =
      DURATION.as(time -> Duration.between(Instant.EPOCH, time), Instant.EPOCH::plus);
  public static final Codec<ExitStatus> STATUS =
      new Codec<>(
          (status, out) -> out.putInt(Severity.of(status, false)),
          in -> Severity.status(in.getInt()).orElseThrow());

  public static final Codec<JobSpec> JOB_SPEC =
      Codec.record((spec, out) -> SpecCodec.putJob(out, spec), SpecCodec::getJob);
  public static final Codec<StepSpec> STEP_SPEC =
      Codec.record((spec, out) -> SpecCodec.putStep(out, spec), SpecCodec::getStep);
  public static final Codec<NodeSpec> NODE_SPEC =
      Codec.record((spec, out) -> SpecCodec.putNode(out, spec), SpecCodec::getNode);
  public static final Codec<ClusterConfig> CONFIG =
      Codec.record(
          (config, out) -> {
            out.putRecord(shared -> ConfigCodec.put(shared, config));
            SchedulingCodecs.CONFIG.write(config.scheduling(), out);
            Codec.of(PrivateData.class).set().write(config.privateData(), out);
          },
          in ->
              ConfigCodec.get(in.getRecord()).toBuilder()
                  .scheduling(SchedulingCodecs.CONFIG.read(in))
                  .privateData(
                      in.hasMore()
                          ? Codec.of(PrivateData.class).list().read(in).toArray(PrivateData[]::new)
                          : new PrivateData[0])
                  .build());
  public static final Codec<RebootSpec> REBOOT =
      Codec.record(SpecCodec::putReboot, SpecCodec::getReboot);

  /** Two values that travel together. */
  public record Pair<A, B>(A first, B second) {}

  /** A value whose fields may grow in later versions. */
  public static <T> Codec<T> record(
      BiConsumer<T, WireWriter> writer, Function<WireReader, T> reader) {
    return new Codec<>(
        (value, out) -> out.putRecord(fields -> writer.accept(value, fields)),
        in -> reader.apply(in.getRecord()));
  }

  public static <E extends Enum<E>> Codec<E> of(Class<E> type) {
    return TEXT.as(Enum::name, name -> Enum.valueOf(type, name));
  }

  public void write(T value, WireWriter out) {
    writer.accept(value, out);
  }

  public T read(WireReader in) {
    try {
      return reader.apply(in);
    } catch (RuntimeException e) {
      throw WireException.ifRefusal(e);
    }
  }

  public <U> Codec<U> as(Function<U, T> from, Function<T, U> to) {
    return new Codec<>((value, out) -> write(from.apply(value), out), in -> to.apply(read(in)));
  }

  public <U> Codec<Pair<T, U>> and(Codec<U> other) {
    return new Codec<>(
        (pair, out) -> {
          write(pair.first, out);
          other.write(pair.second, out);
        },
        in -> new Pair<>(read(in), other.read(in)));
  }

  public Codec<Optional<T>> optional() {
    return new Codec<>(
        (value, out) -> Fields.putOptional(out, value, present -> write(present, out)),
        in -> in.getBoolean() ? Optional.of(read(in)) : Optional.empty());
  }

  public Codec<List<T>> list() {
    return new Codec<>(
        (values, out) -> Fields.putList(out, values, writer),
        in -> List.copyOf(Fields.getList(in, reader)));
  }

  public Codec<Set<T>> set() {
    return list().as(List::copyOf, ImmutableSet::copyOf);
  }
}
