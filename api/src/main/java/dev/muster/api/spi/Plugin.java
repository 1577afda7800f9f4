package dev.muster.api.spi;

import java.util.Set;

/**
 * Gives an implementation of an SPI a name, by which {@link Plugins} and a configuration find it.
 *
 * <p>It is a {@link java.util.ServiceLoader} service: a public class with a public constructor that
 * takes nothing, listed in its jar's {@code META-INF/services/dev.muster.api.spi.Plugin}. A named
 * module also needs {@code provides dev.muster.api.spi.Plugin with} the class.
 *
 * <p><b>Threading.</b> Every plugin is constructed and asked for its name, type and settings when
 * it is loaded, whether or not it is used, so those must be cheap. {@link #create} is called on any
 * thread, possibly on several at once.
 *
 * @param <T> the SPI, such as {@link Policy}
 */
public interface Plugin<T> {
  /**
   * A name that no other plugin has: up to 64 lower-case letters, digits, {@code -} and {@code _}.
   */
  String name();

  /** The SPI, such as {@code Policy.class}. */
  Class<T> type();

  /** The keys of the settings that it takes. Any other is refused before {@link #create}. */
  default Set<String> settingKeys() {
    return Set.of();
  }

  /**
   * Checks the settings and makes a new instance, without waiting for anything. A host may make one
   * only to try a configuration out, while an earlier one is in use. Whoever asked for it closes
   * it, if it is {@link AutoCloseable}.
   *
   * @throws IllegalArgumentException if a setting is wrong. Whatever it throws, the host's error
   *     names the plugin and gives the message.
   */
  T create(PluginContext context) throws Exception;
}
