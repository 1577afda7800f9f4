package dev.muster.benchmarks;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import dev.muster.api.spi.Plugins;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The plugins in {@code MUSTER_PLUGINS} and on the class path, for the benchmarks' parameters. */
final class UsersPlugins {
  private UsersPlugins() {}

  /** Loads them, and refuses a name that is none of this SPI's. */
  static Plugins having(Class<?> type, String name, List<String> builtIn) {
    String directory = System.getenv().getOrDefault("MUSTER_PLUGINS", "");
    Plugins plugins = directory.isEmpty() ? Plugins.load() : Plugins.load(Path.of(directory));
    checkArgument(
        plugins.names(type).contains(Ascii.toLowerCase(name)),
        "there is no %s named %s, only %s; a plugin's jar goes in the directory MUSTER_PLUGINS",
        type.getSimpleName(),
        name,
        String.join(", ", Iterables.concat(builtIn, plugins.names(type))));
    return plugins;
  }

  /** Reads {@code key=value;key=value}: JMH has taken the comma. */
  static Map<String, String> settings(String text) {
    return Splitter.on(';')
        .omitEmptyStrings()
        .withKeyValueSeparator(Splitter.on('=').limit(2))
        .split(text);
  }
}
