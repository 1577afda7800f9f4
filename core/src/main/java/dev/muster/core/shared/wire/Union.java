package dev.muster.core.shared.wire;

import java.util.List;
import java.util.Optional;

/** The codec of a sealed interface: a tag that names the variant, then the variant's fields. */
public final class Union<T> extends Codec<T> {
  private final List<Variant<? extends T>> variants;

  /** One implementation of the interface. Its tag is never given to another. */
  public record Variant<V>(int tag, Class<V> type, Codec<V> codec) {
    private void write(Object value, WireWriter out) {
      codec.write(type.cast(value), out.putInt(tag));
    }
  }

  private Union(Class<T> type, List<Variant<? extends T>> variants) {
    super(
        (value, out) -> variantOf(value, variants).write(value, out),
        in -> {
          int tag = in.getInt();
          return Union.<T>read(tag, variants, in)
              .orElseThrow(() -> WireException.unknown(type, "number " + tag));
        });
    this.variants = variants;
  }

  /** Refuses a tag that is not listed. */
  public static <T> Union<T> of(Class<T> type, List<Variant<? extends T>> variants) {
    return new Union<>(type, variants);
  }

  public static <V> Variant<V> variant(int tag, Class<V> type, Layout<V> layout) {
    return new Variant<>(tag, type, Codec.fields(layout));
  }

  /**
   * The same bytes, but a variant that a later version added is read as empty. Its fields stay
   * unread, so the result must be {@link #sized} or come last.
   */
  public Codec<Optional<T>> ifKnown() {
    return new Codec<>(
        (value, out) -> write(value.orElseThrow(), out), in -> read(in.getInt(), variants, in));
  }

  private static <T> Optional<T> read(int tag, List<Variant<? extends T>> variants, WireReader in) {
    for (Variant<? extends T> variant : variants) {
      if (variant.tag == tag) {
        return Optional.of(variant.codec.read(in));
      }
    }
    return Optional.empty();
  }

  private static <T> Variant<?> variantOf(T value, List<Variant<? extends T>> variants) {
    for (Variant<?> variant : variants) {
      if (variant.type.isInstance(value)) {
        return variant;
      }
    }
    throw new IllegalArgumentException(value.getClass() + " has no tag");
  }
}
