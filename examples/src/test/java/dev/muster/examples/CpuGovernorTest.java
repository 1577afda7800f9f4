package dev.muster.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.StepId;
import dev.muster.api.spi.Plugins;
import dev.muster.local.LocalCluster;
import dev.muster.spi.features.NodeFeatures;
import dev.muster.testkit.NodeFeaturesContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CpuGovernorTest extends NodeFeaturesContract {
  @TempDir private Path cpufreq;

  @BeforeEach
  void makeTwoCpusThatDisagree() throws IOException {
    Files.writeString(
        Files.createDirectory(cpufreq.resolve("policy0")).resolve("scaling_governor"),
        "performance\n");
    Files.writeString(
        Files.createDirectory(cpufreq.resolve("policy1")).resolve("scaling_governor"),
        "powersave\n");
  }

  @Override
  protected NodeFeatures newFeatures() {
    return Plugins.load().create(NodeFeatures.class, "governor", Map.of("directory", "" + cpufreq));
  }

  @Override
  protected Set<String> featuresToApply() {
    return Set.of("performance", "powersave");
  }

  @Test
  void aJobRunsUnderTheGovernorThatItAsksFor() {
    Path second = cpufreq.resolve("policy1/scaling_governor");
    try (LocalCluster cluster =
        LocalCluster.builder()
            .nodes("n1")
            .nodeFeatures(newFeatures())
            .function("read", call -> Files.readAllBytes(second))
            .start()) {
      JobSpec spec = JobSpec.function("read", new byte[0]).constraint("performance").build();
      Job job = cluster.scheduler().submit(spec).join();

      assertThat(cluster.scheduler().readOutput(StepId.batch(job.id())).join())
          .asString(UTF_8)
          .isEqualTo("performance");
    }
  }
}
