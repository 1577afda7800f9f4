package dev.muster.examples;

import static java.util.concurrent.CompletableFuture.completedStage;

import dev.muster.api.spi.Plugin;
import dev.muster.api.spi.PluginContext;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureQuery;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;

/** Lets a job ask for a CPU frequency governor, as in {@code --constraint=performance}. */
public final class CpuGovernor implements NodeFeatures {
  private final Path cpufreq;

  /** Linux has the directory at {@code /sys/devices/system/cpu/cpufreq}. */
  public CpuGovernor(Path cpufreq) {
    this.cpufreq = cpufreq;
  }

  @Override
  public FeatureRules rules() {
    return FeatureRules.builder()
        .offer("performance")
        .offer("powersave")
        .rebootless("performance")
        .rebootless("powersave")
        .mutuallyExclusive("performance", "powersave")
        .build();
  }

  /** A governor counts only if all the CPUs have it. */
  @Override
  public CompletionStage<Set<String>> active(FeatureQuery query) throws IOException {
    Set<String> governors = new HashSet<>();
    for (Path file : governorFiles()) {
      governors.add(Files.readString(file).strip());
    }
    return completedStage(governors.size() == 1 ? governors : Set.of());
  }

  @Override
  public CompletionStage<?> apply(FeatureChange change) throws IOException {
    for (Path file : governorFiles()) {
      Files.writeString(file, change.feature());
    }
    return completedStage(change.feature());
  }

  private List<Path> governorFiles() throws IOException {
    try (Stream<Path> policies = Files.list(cpufreq)) {
      return policies.map(each -> each.resolve("scaling_governor")).filter(Files::exists).toList();
    }
  }

  /** For {@code NodeFeaturesPlugins=node_features/governor}. */
  public static final class Provider implements Plugin<NodeFeatures> {
    @Override
    public String name() {
      return "governor";
    }

    @Override
    public Class<NodeFeatures> type() {
      return NodeFeatures.class;
    }

    @Override
    public Set<String> settingKeys() {
      return Set.of("directory");
    }

    @Override
    public NodeFeatures create(PluginContext context) {
      return new CpuGovernor(
          Path.of(context.setting("directory").orElse("/sys/devices/system/cpu/cpufreq")));
    }
  }
}
