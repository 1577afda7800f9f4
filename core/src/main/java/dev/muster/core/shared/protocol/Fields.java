package dev.muster.core.shared.protocol;

import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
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
}
