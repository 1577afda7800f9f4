package dev.muster.core.shared.wire;

import com.google.common.collect.ImmutableSet;
import com.google.common.primitives.Ints;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * Writes and reads one type of value. A codec for a type with several fields is made from a {@link
 * Layout}, which names each field once.
 */
public class Codec<T> {
  public static final Codec<Boolean> FLAG =
      new Codec<>((value, out) -> out.putBoolean(value), WireReader::getBoolean);
  public static final Codec<Integer> INT =
      new Codec<>((value, out) -> out.putInt(value), WireReader::getInt);
  public static final Codec<Long> LONG =
      new Codec<>((value, out) -> out.putLong(value), WireReader::getLong);
  public static final Codec<String> TEXT =
      new Codec<>((value, out) -> out.putString(value), WireReader::getString);
  public static final Codec<byte[]> BYTES =
      new Codec<>((value, out) -> out.putBytes(value), WireReader::getBytes);

  /** All the bytes that are left of a frame or record. */
  public static final Codec<byte[]> REST =
      new Codec<>((value, out) -> out.putRest(value), WireReader::getRest);

  public static final Codec<Double> DOUBLE =
      fields(f -> Double.longBitsToDouble(f.fixed64(Double::doubleToLongBits)));
  public static final Codec<int[]> INT_ARRAY =
      new Codec<>((values, out) -> out.putInts(values), WireReader::getInts);
  public static final Codec<List<Integer>> INTS =
      INT_ARRAY.as(Ints::toArray, values -> Collections.unmodifiableList(Ints.asList(values)));
  public static final Codec<BitSet> BITS = BYTES.as(BitSet::toByteArray, BitSet::valueOf);
  public static final Codec<List<String>> STRINGS = TEXT.packedList();
  public static final Codec<Map<String, String>> MAP = map(TEXT, TEXT);

  /** Any duration, as seconds and nanoseconds. */
  public static final Codec<Duration> DURATION =
      fields(f -> Duration.ofSeconds(f.int64(Duration::getSeconds), f.int32(Duration::getNano)));

  /** A duration of up to 292 years, as one number. */
  public static final Codec<Duration> NANOS =
      fields(f -> Duration.ofNanos(f.int64(Duration::toNanos)));

  public static final Codec<Instant> INSTANT =
      new Codec<>(
          (time, out) -> out.putLong(time.getEpochSecond()).putInt(time.getNano()),
          in -> Instant.ofEpochSecond(in.getLong(), in.getInt()));

  /** Most facts and orders fit, so their buffers need not grow. */
  private static final int TYPICAL_BYTES = 256;

  private final BiConsumer<T, WireWriter> writer;
  private final Function<WireReader, T> reader;

  /**
   * Lists a type's fields in the order of their bytes, and makes a value of them. It is run both to
   * read and to write, so it must change nothing. When it writes, its result is dropped.
   */
  @FunctionalInterface
  public interface Layout<T> {
    T of(Fields<T> f);
  }

  /** Two values that travel together. */
  public record Pair<A, B>(A first, B second) {}

  public Codec(BiConsumer<T, WireWriter> writer, Function<WireReader, T> reader) {
    this.writer = writer;
    this.reader = reader;
  }

  /** Bare fields. They can grow only where nothing follows them, as in a frame or a fact. */
  public static <T> Codec<T> fields(Layout<T> layout) {
    return new Codec<>(
        (value, out) -> layout.of(new Fields<>(value, out)), in -> layout.of(new Fields<>(in)));
  }

  /** Fields behind their length, so that a later version can add more. */
  public static <T> Codec<T> record(Layout<T> layout) {
    return fields(layout).sized();
  }

  /** An enum by name, so that constants can be added anywhere. An unknown name is refused. */
  public static <E extends Enum<E>> Codec<E> of(Class<E> type) {
    return TEXT.as(Enum::name, name -> constant(type, name));
  }

  /** An enum whose unknown names a {@link #lenient} reader takes for the stand-in. */
  public static <E extends Enum<E>> Codec<E> of(Class<E> type, E standIn) {
    return TEXT.as(Enum::name, name -> constant(type, name), standIn);
  }

  static <E extends Enum<E>> E constant(Class<E> type, String name) {
    try {
      return Enum.valueOf(type, name);
    } catch (IllegalArgumentException e) {
      throw WireException.unknown(type, name);
    }
  }

  /** A count, then each key and its value. The order is kept. */
  public static <K, V> Codec<Map<K, V>> map(Codec<K> keys, Codec<V> values) {
    return map(entry(keys, values));
  }

  /** As {@link #map}, but each entry is behind its length. */
  public static <K, V> Codec<Map<K, V>> sizedMap(Codec<K> keys, Codec<V> values) {
    return map(entry(keys, values).sized());
  }

  private static <K, V> Codec<Map.Entry<K, V>> entry(Codec<K> keys, Codec<V> values) {
    return new Codec<>(
        (entry, out) -> {
          keys.write(entry.getKey(), out);
          values.write(entry.getValue(), out);
        },
        in -> Map.entry(keys.read(in), values.read(in)));
  }

  private static <K, V> Codec<Map<K, V>> map(Codec<Map.Entry<K, V>> entries) {
    return new Codec<>(
        (map, out) -> entries.writeAll(map.entrySet(), out),
        in -> {
          List<Map.Entry<K, V>> all = entries.readAll(in);
          if (all.isEmpty()) {
            return Map.of();
          }
          Map<K, V> map = new LinkedHashMap<>();
          all.forEach(entry -> map.put(entry.getKey(), entry.getValue()));
          return Collections.unmodifiableMap(map);
        });
  }

  public final void write(T value, WireWriter out) {
    writer.accept(value, out);
  }

  /**
   * Reads the next value.
   *
   * @throws WireException if the bytes are malformed, or the type's own checks refuse them
   */
  public final T read(WireReader in) {
    try {
      return reader.apply(in);
    } catch (IllegalArgumentException
        | NoSuchElementException
        | ArithmeticException
        | DateTimeException refusal) {
      throw new WireException("Malformed value: " + refusal.getMessage());
    }
  }

  public final byte[] toBytes(T value) {
    WireWriter out = new WireWriter(TYPICAL_BYTES);
    write(value, out);
    return out.toBytes();
  }

  public final T fromBytes(byte[] bytes) {
    return read(new WireReader(bytes));
  }

  /** The value as a frame of this type. */
  public final byte[] toFrame(int type, T value) {
    WireWriter out = WireWriter.frame(type);
    write(value, out);
    return out.toBytes();
  }

  public final T fromFrame(byte[] frame) {
    return read(WireReader.frame(frame));
  }

  /** Another type with the same bytes. */
  public final <U> Codec<U> as(Function<U, T> from, Function<T, U> to) {
    return new Codec<>((value, out) -> write(from.apply(value), out), in -> to.apply(read(in)));
  }

  /**
   * Another type, whose stand-in a {@link #lenient} reader gets for a value that the type refuses.
   */
  public final <U> Codec<U> as(Function<U, T> from, Function<T, U> to, U standIn) {
    return new Codec<>(
        (value, out) -> write(from.apply(value), out),
        in -> {
          T value = read(in);
          try {
            return to.apply(value);
          } catch (WireException | IllegalArgumentException e) {
            if (!in.outermost().lenient) {
              throw e;
            }
            in.outermost().unrecognized = e.getMessage();
            return standIn;
          }
        });
  }

  /**
   * Reads stand-ins in place of the constants that a later version has added. That suits what is
   * only shown. Whatever is acted on or stored must be understood, so it is never read this way.
   */
  public final Codec<T> lenient() {
    return new Codec<>(
        writer,
        in -> {
          boolean before = in.outermost().lenient;
          in.outermost().lenient = true;
          T value = read(in);
          in.outermost().lenient = before;
          return value;
        });
  }

  public final <U> Codec<Pair<T, U>> and(Codec<U> other) {
    return fields(f -> new Pair<>(f.field(this, Pair::first), f.field(other, Pair::second)));
  }

  /** Behind its length, so that a reader passes over whatever it does not know at the end. */
  public final Codec<T> sized() {
    return new Codec<>(
        (value, out) -> {
          int start = out.beginRecord();
          write(value, out);
          out.endRecord(start);
        },
        in -> read(in.getRecord()));
  }

  /** A flag, then the value if there is one. */
  public final Codec<Optional<T>> optional() {
    return fields(f -> f.optional(this, value -> value));
  }

  /** A count, then each element behind its length. */
  public final Codec<List<T>> list() {
    return sized().packedList();
  }

  /** A count, then the bare elements, which can therefore never grow. */
  public final Codec<List<T>> packedList() {
    return new Codec<>(this::writeAll, this::readAll);
  }

  /** Elements behind their lengths and with no count, up to the end of the bytes. */
  public final Codec<List<T>> repeated() {
    Codec<T> element = sized();
    return new Codec<>(
        (values, out) -> values.forEach(value -> element.write(value, out)),
        in -> {
          List<T> values = new ArrayList<>();
          while (in.hasMore()) {
            values.add(element.read(in));
          }
          return values;
        });
  }

  /** The same bytes as {@link #list}. The order is kept. */
  public final Codec<Set<T>> set() {
    Codec<T> element = sized();
    return new Codec<>(element::writeAll, in -> ImmutableSet.copyOf(element.readAll(in)));
  }

  private void writeAll(Collection<T> values, WireWriter out) {
    int count = values.size();
    out.putInt(count);
    if (count > 0) { // Most collections of a spec are empty, and need no iterator.
      for (T value : values) {
        write(value, out);
      }
    }
  }

  private List<T> readAll(WireReader in) {
    int count = in.getCount();
    if (count <= 1) {
      return count == 0 ? List.of() : List.of(read(in));
    }
    List<T> values = new ArrayList<>();
    while (values.size() < count) {
      values.add(read(in));
    }
    return List.copyOf(values);
  }
}
