package dev.muster.core.shared.protocol;

import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** Encodings of the values that several messages share. */
public final class Fields {
  private Fields() {}

  public static <T> void putList(
      WireWriter out, Collection<T> items, BiConsumer<T, WireWriter> put) {
    out.putInt(items.size());
    for (T item : items) {
      out.putRecord(record -> put.accept(item, record));
    }
  }

  public static <T> List<T> getList(WireReader in, Function<WireReader, T> get) {
    List<T> items = new ArrayList<>();
    for (int i = in.getCount(); i > 0; i--) {
      items.add(get.apply(in.getRecord()));
    }
    return items;
  }

  static void putLongs(WireWriter out, Collection<Long> values) {
    out.putInt(values.size());
    values.forEach(out::putLong);
  }

  static List<Long> getLongs(WireReader in) {
    List<Long> values = new ArrayList<>();
    for (int i = in.getCount(); i > 0; i--) {
      values.add(in.getLong());
    }
    return values;
  }

  static void putStrings(WireWriter out, Collection<String> values) {
    out.putInt(values.size());
    values.forEach(out::putString);
  }

  static List<String> getStrings(WireReader in) {
    List<String> values = new ArrayList<>();
    for (int i = in.getCount(); i > 0; i--) {
      values.add(in.getString());
    }
    return values;
  }

  public static void putMap(WireWriter out, Map<String, String> map) {
    out.putInt(map.size());
    map.forEach((key, value) -> out.putString(key).putString(value));
  }

  public static Map<String, String> getMap(WireReader in) {
    Map<String, String> map = new LinkedHashMap<>();
    for (int i = in.getCount(); i > 0; i--) {
      map.put(in.getString(), in.getString());
    }
    return map;
  }

  /** By name, so that constants can be added anywhere. */
  public static void putEnum(WireWriter out, Enum<?> value) {
    out.putString(value.name());
  }

  public static <E extends Enum<E>> E getEnum(WireReader in, Class<E> type) {
    String name = in.getString();
    try {
      return Enum.valueOf(type, name);
    } catch (IllegalArgumentException e) {
      throw new WireException(Text.line("Unknown " + type.getSimpleName() + ": " + name));
    }
  }

  public static <T> void putOptional(WireWriter out, Optional<T> value, Consumer<T> put) {
    out.putBoolean(value.isPresent());
    value.ifPresent(put);
  }

  static void putDuration(WireWriter out, Duration duration) {
    out.putLong(duration.toNanos());
  }

  static Duration getDuration(WireReader in) {
    return Duration.ofNanos(in.getLong());
  }
}
