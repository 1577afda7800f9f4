package dev.muster.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.api.JobSpec;
import dev.muster.api.ResourceLimit;
import java.io.IOException;
import java.nio.file.Files;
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
  void theSiteChoosesForAJobThatDoesNot() throws IOException {
    assertThat(site("PropagateResourceLimits=core,STACK").admit(job(Map.of())).resourceLimits())
        .containsOnlyKeys(ResourceLimit.STACK, ResourceLimit.CORE);
    assertThat(site("PropagateResourceLimitsExcept=MEMLOCK").admit(job(Map.of())).resourceLimits())
        .doesNotContainKey(ResourceLimit.MEMLOCK)
        .hasSize(ResourceLimit.values().length - 1);
    SlurmConf none = site("PropagateResourceLimits=NONE PropagateResourceLimitsExcept=(null)");
    assertThat(none.admit(job(Map.of())).resourceLimits()).isEmpty();
    assertThat(none.admit(job(Map.of(), "--propagate=CPU")).resourceLimits())
        .containsOnlyKeys(ResourceLimit.CPU);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> site("PropagateResourceLimits=AS PropagateResourceLimitsExcept=CPU"))
        .withMessageContainingAll("slurm.conf:1", "keep one of them");
  }

  private SlurmConf site(String line) throws IOException {
    return SlurmConf.read(Files.writeString(dir.resolve("slurm.conf"), line));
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
