package dev.muster.api.spi;

import static java.lang.String.CASE_INSENSITIVE_ORDER;
import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** A plugin, with the answers that it is asked for only once, and for errors where it came from. */
record LoadedPlugin(Plugin<?> plugin, String name, Class<?> type, Set<String> keys, String origin) {
  private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9_-]{0,63}");

  static LoadedPlugin of(Plugin<?> plugin, String place) {
    String className = plugin.getClass().getName();
    String name = plugin.name();
    if (name == null || !NAME.matcher(name).matches()) {
      throw new IllegalArgumentException(
          "the name of %s must be up to 64 lower-case letters, digits, - and _, not \"%s\""
              .formatted(className, name));
    }
    Set<String> keys = new TreeSet<>(CASE_INSENSITIVE_ORDER);
    keys.addAll(requireNonNull(plugin.settingKeys(), className + ".settingKeys() is null"));
    Class<?> type = requireNonNull(plugin.type(), className + ".type() is null");
    return new LoadedPlugin(plugin, name, type, keys, className + " in " + place);
  }

  boolean isFor(Class<?> spi) {
    return spi.isAssignableFrom(type);
  }

  PluginContext context(Map<String, String> settings, Optional<Address> address) {
    Map<String, String> values = new TreeMap<>(CASE_INSENSITIVE_ORDER);
    settings.forEach(
        (key, value) -> {
          if (!keys.contains(key)) {
            String known = keys.isEmpty() ? "nor any other" : "only " + String.join(", ", keys);
            throw new IllegalArgumentException(this + " has no setting " + key + ", " + known);
          } else if (values.put(key, requireNonNull(value, key)) != null) {
            throw new IllegalArgumentException(this + " is given the setting " + key + " twice");
          }
        });
    return new PluginContext() {
      @Override
      public Optional<String> setting(String key) {
        if (!keys.contains(key)) {
          throw new IllegalStateException(
              "it reads " + key + ", which its settingKeys() leaves out");
        }
        return Optional.ofNullable(values.get(key));
      }

      @Override
      public Optional<Address> address() {
        return address;
      }
    };
  }

  Object create(PluginContext context) {
    Thread thread = Thread.currentThread();
    ClassLoader callers = thread.getContextClassLoader();
    // The plugin's libraries look for their own services there.
    thread.setContextClassLoader(plugin.getClass().getClassLoader());
    try {
      Object made = type.cast(requireNonNull(plugin.create(context), "create() returned null"));
      if (made instanceof Policy policy && !name.equals(policy.name())) {
        throw new IllegalStateException("its policy must have that name too, not " + policy.name());
      }
      return made;
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(this + ": " + e.getMessage(), e);
    } catch (Exception | LinkageError e) {
      if (e instanceof InterruptedException) {
        thread.interrupt();
      }
      throw new IllegalStateException(this + " (" + origin + ") failed: " + causes(e), e);
    } finally {
      thread.setContextClassLoader(callers);
    }
  }

  /** A failure and its first cause, which is all that some errors of class loading say. */
  static String causes(Throwable failure) {
    return failure + (failure.getCause() == null ? "" : ", from " + failure.getCause());
  }

  @Override
  public String toString() {
    return "plugin " + name;
  }
}
