package dev.muster.api.spi;

import java.util.Optional;

/**
 * What a {@link Plugin} is told when it makes an instance. Immutable. Only Muster implements it.
 */
public interface PluginContext {
  /**
   * A setting's value, if one was given.
   *
   * @throws IllegalStateException if the key is not one of {@link Plugin#settingKeys()}
   */
  Optional<String> setting(String key);

  /**
   * As {@link #setting}, for one that has no default.
   *
   * @throws IllegalArgumentException if it was not given
   */
  default String requiredSetting(String key) {
    return setting(key)
        .orElseThrow(() -> new IllegalArgumentException("the setting " + key + " is missing"));
  }

  /**
   * The controller, agent or client that the instance is for; empty if several may share it. A
   * {@link Transport} always has one, which is its own end.
   */
  Optional<Address> address();
}
