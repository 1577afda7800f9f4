package dev.muster.core;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/**
 * Feeds bytes to every decoder of the core: each codec, and each static {@code read} method, that
 * can be found. The simulator's tests damage real traffic and real journals, which reaches deeper.
 */
class DecoderTest {
  private static final List<String> WORDS =
      List.of(
          "",
          "a",
          "n[1-3]",
          "n[1-9999999]",
          "a&(b",
          "COMMAND",
          "NONE",
          "FILE",
          "DISCARD",
          "RUNNING",
          "\0",
          "\udc80");
  private static final long[] EXTREMES = {
    -1, Integer.MAX_VALUE, 1L << 31, (1L << 32) - 1, Long.MAX_VALUE, Long.MIN_VALUE, 1 << 20
  };

  private record Decoder(String name, Consumer<WireReader> read) {}

  @Test
  void everyDecoderGivesAValueOrAWireException() throws Exception {
    List<Decoder> decoders = decoders();
    assertThat(decoders)
        .extracting(Decoder::name)
        .contains(
            "Pulse.CODEC",
            "Codecs.JOB_SPEC",
            "Data.CODEC",
            "QueryCodecs.JOB_QUERY",
            "Counters.CODEC");
    Map<String, String> unclean = new TreeMap<>();
    for (int seed = 0; seed < 200; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      byte[] fields = fields(random, new WireWriter(), 0).toBytes();
      byte[] bytes = seed % 4 == 0 ? Arrays.copyOf(fields, random.nextInt(fields.length)) : fields;
      if (seed % 10 == 1) {
        random.nextBytes(bytes);
      }
      for (Decoder decoder : decoders) {
        try {
          decoder.read.accept(new WireReader(bytes));
        } catch (WireException clean) {
          assertThat(clean.getMessage()).hasSizeBetween(1, 2000);
        } catch (RuntimeException e) {
          unclean.putIfAbsent(decoder.name, "seed " + seed + ": " + e);
        }
      }
    }
    assertThat(unclean).isEmpty();
  }

  /** Mostly small numbers, since those are what a decoder gets past. */
  private static WireWriter fields(SplittableRandom random, WireWriter out, int depth) {
    for (int i = 0; i < 24; i++) {
      switch (random.nextInt(depth < 2 ? 12 : 10)) {
        case 0 -> out.putLong(EXTREMES[random.nextInt(EXTREMES.length)]);
        case 1, 2 -> out.putString(WORDS.get(random.nextInt(WORDS.size())));
        case 10, 11 -> out.putRecord(inner -> fields(random, inner, depth + 1));
        default -> out.putInt(random.nextInt(3));
      }
    }
    return out;
  }

  private static List<Decoder> decoders() throws IllegalAccessException {
    List<Decoder> decoders = new ArrayList<>();
    var classes =
        new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.muster.core");
    for (JavaClass found : classes) {
      Class<?> type = found.reflect();
      for (Field field : type.getDeclaredFields()) {
        if (Modifier.isStatic(field.getModifiers())
            && Codec.class.isAssignableFrom(field.getType())) {
          field.setAccessible(true);
          decoders.add(
              new Decoder(
                  type.getSimpleName() + "." + field.getName(),
                  ((Codec<?>) field.get(null))::read));
        }
      }
      for (Method method : type.getDeclaredMethods()) {
        if (Modifier.isStatic(method.getModifiers())
            && !Modifier.isPrivate(method.getModifiers())
            && method.getName().startsWith("read")
            && List.of(method.getParameterTypes()).equals(List.of(WireReader.class))) {
          method.setAccessible(true);
          decoders.add(
              new Decoder(type.getSimpleName() + "." + method.getName(), in -> invoke(method, in)));
        }
      }
    }
    return decoders;
  }

  private static void invoke(Method method, WireReader in) {
    try {
      method.invoke(null, in);
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof RuntimeException cause
          ? cause
          : new IllegalStateException(e.getCause());
    } catch (IllegalAccessException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }
}
