package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The {@link Plugin}s that were found, by name. Names and the keys of settings may be given in any
 * letter case. Immutable.
 *
 * <pre>{@code
 * Policy policy = Plugins.load().create(Policy.class, "shortest", Map.of());
 * }</pre>
 */
public final class Plugins {
  private final Map<String, LoadedPlugin> byName = new TreeMap<>();

  private Plugins(List<LoadedPlugin> found) {
    for (LoadedPlugin plugin : found) {
      LoadedPlugin other = byName.putIfAbsent(plugin.name(), plugin);
      if (other != null) {
        throw new IllegalArgumentException(
            "there are two plugins named %s: %s, and %s"
                .formatted(plugin.name(), other.origin(), plugin.origin()));
      }
    }
  }

  /**
   * Finds those on the class path and the module path, through the thread's context class loader.
   *
   * @throws IllegalArgumentException if one cannot be loaded, or two have one name
   */
  public static Plugins load() {
    return new Plugins(PluginSearch.of(List.of()));
  }

  /**
   * As {@link #load()}, and also those in a directory's {@code *.jar} files, 1,000 at most. The
   * jars share a new class loader below the thread's context class loader, so the libraries that
   * they need can lie beside them.
   *
   * @throws IllegalArgumentException also if the directory or a jar in it cannot be read
   */
  public static Plugins load(Path directory) {
    return new Plugins(PluginSearch.of(PluginJars.in(directory)));
  }

  /** The names of the plugins for this SPI, in alphabetical order. */
  public List<String> names(Class<?> type) {
    return byName.values().stream()
        .filter(plugin -> plugin.isFor(type))
        .map(LoadedPlugin::name)
        .toList();
  }

  /**
   * Checks that there is such a plugin and that it takes these settings' keys, and makes nothing.
   *
   * @throws IllegalArgumentException if not, listing the names or keys that there are
   */
  public void check(Class<?> type, String name, Map<String, String> settings) {
    find(type, name).context(settings, Optional.empty());
  }

  /**
   * Makes a new instance, which is the caller's to close if it is {@link AutoCloseable}.
   *
   * @throws IllegalArgumentException as {@link #check} does, or if the plugin refuses a setting
   * @throws IllegalStateException if the plugin fails in another way
   */
  public <T> T create(Class<T> type, String name, Map<String, String> settings) {
    if (Transport.class.isAssignableFrom(type)) {
      throw new IllegalArgumentException("a transport needs the address of its own end");
    }
    return create(type, name, settings, Optional.empty());
  }

  /** As {@link #create(Class, String, Map)}, for one controller, agent or client alone. */
  public <T> T create(Class<T> type, String name, Map<String, String> settings, Address address) {
    return create(type, name, settings, Optional.of(address));
  }

  private <T> T create(
      Class<T> type, String name, Map<String, String> settings, Optional<Address> address) {
    LoadedPlugin plugin = find(type, name);
    return type.cast(plugin.create(plugin.context(settings, address)));
  }

  private LoadedPlugin find(Class<?> type, String name) {
    LoadedPlugin plugin = byName.get(name.toLowerCase(Locale.ROOT));
    if (plugin != null && plugin.isFor(requireNonNull(type))) {
      return plugin;
    }
    List<String> known = names(type);
    throw new IllegalArgumentException(
        "there is no %s plugin named %s%s%s"
            .formatted(
                type.getSimpleName(),
                name,
                known.isEmpty() ? ", nor any other" : ", only " + String.join(", ", known),
                plugin == null ? "" : "; that one is for " + plugin.type().getSimpleName()));
  }

  @Override
  public String toString() {
    return "Plugins" + byName.keySet();
  }
}
