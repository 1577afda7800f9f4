package dev.muster.examples;

import dev.muster.api.spi.Plugin;
import dev.muster.api.spi.PluginContext;
import dev.muster.api.spi.Policy;
import java.util.Set;

/** Lets a configuration choose {@link ShortestFirst} by name. */
public final class ShortestFirstPlugin implements Plugin<Policy> {
  @Override
  public String name() {
    return "shortest";
  }

  @Override
  public Class<Policy> type() {
    return Policy.class;
  }

  @Override
  public Set<String> settingKeys() {
    return Set.of("backfill");
  }

  @Override
  public Policy create(PluginContext context) {
    String backfill = context.setting("backfill").orElse("yes");
    return switch (backfill) {
      case "yes" -> new ShortestFirst(true);
      case "no" -> new ShortestFirst(false);
      default -> throw new IllegalArgumentException("backfill is yes or no, not " + backfill);
    };
  }
}
