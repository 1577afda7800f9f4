package dev.muster.api.spi;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import java.util.Objects;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Asks {@link ServiceLoader} about one jar at a time, and then about the host. Asked about all at
 * once, it would not say which jar failed, and would hide one of two versions of the same plugin.
 */
final class PluginSearch {
  private final List<LoadedPlugin> found = new ArrayList<>();

  private PluginSearch() {}

  static List<LoadedPlugin> of(List<Path> jars) {
    ClassLoader host =
        Objects.requireNonNullElse(
            Thread.currentThread().getContextClassLoader(), ClassLoader.getSystemClassLoader());
    ClassLoader shared =
        new URLClassLoader(
            "plugins", jars.stream().map(PluginSearch::url).toArray(URL[]::new), host);
    PluginSearch search = new PluginSearch();
    for (Path jar : jars) {
      try (OneJar services = new OneJar(jar, shared)) {
        // The host's modules show through every loader.
        search.add(services, jar.toString(), type -> !type.getModule().isNamed(), type -> "" + jar);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    search.add(host, "the class path or module path", search::isNew, PluginSearch::placeOf);
    return search.found;
  }

  private void add(
      ClassLoader loader,
      String where,
      Predicate<Class<?>> wanted,
      Function<Class<?>, String> place) {
    try {
      for (ServiceLoader.Provider<?> provider :
          ServiceLoader.load(Plugin.class, loader).stream().toList()) {
        if (wanted.test(provider.type())) {
          found.add(LoadedPlugin.of((Plugin<?>) provider.get(), place.apply(provider.type())));
        }
      }
    } catch (ServiceConfigurationError | LinkageError | RuntimeException e) {
      throw new IllegalArgumentException(
          "a plugin in " + where + " cannot be loaded: " + LoadedPlugin.causes(e), e);
    }
  }

  /** A jar of the directory may be on the class path too. */
  private boolean isNew(Class<?> type) {
    return found.stream().noneMatch(other -> other.plugin().getClass() == type);
  }

  private static String placeOf(Class<?> type) {
    CodeSource source = type.getProtectionDomain().getCodeSource();
    return source == null ? type.getModule().toString() : String.valueOf(source.getLocation());
  }

  private static URL url(Path jar) {
    try {
      return jar.toUri().toURL();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Shows only one jar's list of services. The classes come from its parent, which has them all.
   */
  private static final class OneJar extends URLClassLoader {
    OneJar(Path jar, ClassLoader parent) {
      super(new URL[] {url(jar)}, parent);
    }

    @Override
    public Enumeration<URL> getResources(String name) throws IOException {
      return findResources(name);
    }
  }
}
