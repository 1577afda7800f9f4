package dev.muster.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.lang.reflect.Field;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class JobSpecTest {
  private final JobSpec first =
      JobSpec.command("/bin/a")
          .environment("A", "1")
          .key("a")
          .tasks(3)
          .retry(Retry.upTo(1))
          .build();

  @Test
  void aCopyKeepsAllElseAndLeavesTheOriginalAlone() {
    JobSpec copy =
        first.withProgram(Program.command("b", List.of())).withEnvironment(Map.of("B", "2"));

    for (JobSpec spec : List.of(copy, copy.toBuilder().build())) {
      assertThat(spec.name()).isEqualTo("b");
      assertThat(spec.environment()).isEqualTo(Map.of("B", "2"));
      assertThat(spec.key()).contains("a");
      assertThat(spec.tasks()).hasValue(3);
    }
    assertThat(copy.withName("c").withKey("k").toBuilder().build().key()).contains("k");
    assertThat(copy.withoutKey().toBuilder().build().key()).isEmpty();
    assertThat(first.abridged().toBuilder().build().isAbridged()).isTrue();
    assertThat(first.name()).isEqualTo("a");
    assertThat(first.environment()).isEqualTo(Map.of("A", "1"));
  }

  @Test
  void aSpecIsACopyOfAnotherOnlyIfNothingDiffers() {
    JobSpec call = first.withProgram(Program.function("f", new byte[] {1}));

    assertThat(first.withKey("b").withoutKey().isCopyOf(first.withoutKey())).isTrue();
    assertThat(call.withProgram(Program.function("f", new byte[] {1})).isCopyOf(call)).isTrue();
    assertThat(call.withProgram(Program.function("f", new byte[] {2})).isCopyOf(call)).isFalse();
    assertThat(
            List.of(
                first.withName("b"),
                first.withoutKey(),
                first.withEnvironment(Map.of("A", "2")),
                first.withProgram(Program.command("/bin/b", List.of())),
                first.withProgram(first.program().withArguments(List.of("x"))),
                first.toBuilder().tasks(4).build()))
        .noneMatch(first::isCopyOf);
    assertThat(first.abridged().isCopyOf(first.withEnvironment(Map.of()))).isFalse();
  }

  @Test
  void likeSpecsThatAreBuiltInARowShareOnlyTheirSettings() {
    JobSpec one = JobSpec.command("a").tasks(3).name("x").key("k").environment("A", "1").build();
    JobSpec two = JobSpec.function("b", new byte[0]).tasks(3).build();
    JobSpec three = JobSpec.function("b", new byte[0]).tasks(3).build();

    assertThat(two.isCopyOf(three)).isTrue();
    assertThat(List.of(one.name(), two.name())).containsExactly("x", "b");
    assertThat(two.key()).isEmpty();
    assertThat(two.environment()).isEmpty();
    assertThat(two.output()).isEqualTo(Redirect.result());
  }

  /** This goes by the builder's fields, so that one which is added later cannot be forgotten. */
  @Test
  void specsThatDifferInAnyOneSettingShareNone() throws IllegalAccessException {
    JobSpec.Builder other =
        JobSpec.command("a")
            .nodes(2)
            .tasks(2)
            .tasksPerNode(2)
            .cpusPerTask(2)
            .memoryPerNodeMb(2)
            .memoryPerCpuMb(2)
            .resourcePerNode(Resource.of("a", 1))
            .resourcePerTask(Resource.of("b", 1))
            .resource(Resource.of("c", 1))
            .overcommit(true)
            .distribution(Distribution.CYCLIC)
            .timeLimit(Duration.ofHours(1))
            .requireNodes("a")
            .excludeNodes("b")
            .clearEnvironment()
            .directory("/")
            .umask(0)
            .clearResourceLimits()
            .resourceLimit(ResourceLimit.NOFILE, 8)
            .input(Redirect.stream())
            .output(Redirect.stream())
            .error(Redirect.stream())
            .tracker("t")
            .attribute("a", "b")
            .user("u")
            .runAsUser(true)
            .priority(1)
            .exclusive(true)
            .constraint("c")
            .requeue(true)
            .retry(Retry.upTo(1))
            .held(true)
            .waitAllNodes(true)
            .lease(Duration.ofHours(1))
            .partitions("p")
            .account("a")
            .license("l", 1)
            .reservation("r")
            .beginTime(Instant.EPOCH)
            .dependency(Dependency.parse("singleton"))
            .warning(TimeWarning.toSteps(Signal.TERM, Duration.ofMinutes(1)))
            .array(JobArray.parse("1-2"));

    for (Class<?> type : List.of(WorkSpec.Builder.class, JobSpec.Builder.class)) {
      for (Field field : type.getDeclaredFields()) {
        if (!Set.of("program", "name", "environment", "abridged", "key")
            .contains(field.getName())) {
          JobSpec.Builder changed = JobSpec.command("a");
          field.setAccessible(true);
          field.set(changed, field.get(other));
          JobSpec plain = JobSpec.command("a").build();

          assertThat(changed.build().isCopyOf(plain)).as(field.getName()).isFalse();
        }
      }
    }
  }

  @Test
  void aCopyIsCheckedAsABuilderWouldCheckIt() {
    assertThatIllegalArgumentException().isThrownBy(() -> first.withProgram(Program.none()));
    assertThatIllegalArgumentException().isThrownBy(() -> first.withEnvironment(Map.of("=", "")));
    assertThatIllegalArgumentException().isThrownBy(() -> first.withName("\0"));
    assertThatIllegalArgumentException().isThrownBy(() -> first.withKey(""));
  }
}
