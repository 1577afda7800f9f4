package dev.muster.core.shared.supervise;

import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.Supervised;
import java.time.Duration;

/** A request to a plugin, which has its deadline from the {@link SupervisedCall} that makes it. */
public interface SupervisedRequest extends Supervised {
  Supervised supervision();

  @Override
  default Duration timeout() {
    return supervision().timeout();
  }

  @Override
  default void report(HookActivity activity) {
    supervision().report(activity);
  }
}
