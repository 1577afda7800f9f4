package dev.muster.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.api.JobSpec;
import dev.muster.api.ResourceLimit;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which of the submitter's limits a job takes along, and which umask. */
class PropagateTest {
  @TempDir Path dir;

  private JobSpec job(Map<String, String> environment, String... options) {
    List<String> words = Stream.concat(Stream.of(options), Stream.of("--wrap=true")).toList();
    return Sbatch.parse(words).read(dir, environment).spec();
  }

  private Map<ResourceLimit, Long> limits(String... options) {
    return job(Map.of(), options).resourceLimits();
  }

  @Test
  void allGoAlongUnlessTheOptionNamesSome() {
    assertThat(limits()).containsOnlyKeys(ResourceLimit.values());
    assertThat(limits("--propagate")).isEqualTo(limits());
    assertThat(limits("--propagate=NONE")).isEmpty();
    assertThat(limits("--propagate=stack,RLIMIT_CORE"))
        .containsOnlyKeys(ResourceLimit.STACK, ResourceLimit.CORE);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> limits("--propagate=STACK,HEAP"))
        .withMessageContainingAll("--propagate", "HEAP", "MEMLOCK");
  }

  @Test
  void theVariableStandsInForTheUmaskButLoosensNoneInsideAStep() {
    int own = job(Map.of()).umask().orElseThrow();
    assertThat(job(Map.of("SLURM_UMASK", "0")).umask()).hasValue(0);
    assertThat(job(Map.of("SLURM_UMASK", "0", "SLURM_STEP_ID", "0")).umask()).hasValue(own);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> job(Map.of("SLURM_UMASK", "u=rwx")))
        .withMessageContainingAll("SLURM_UMASK", "u=rwx");
  }
}
