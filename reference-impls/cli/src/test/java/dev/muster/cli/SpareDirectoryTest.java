package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.local.LocalCluster;
import dev.muster.slurm.SlurmTasks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job that never calls srun leaves its directory to the next. */
class SpareDirectoryTest {
  private static final String SERVICE = "cat $job/service";

  @TempDir Path home;
  private SlurmTasks slurm;
  private LocalCluster cluster;

  @BeforeEach
  void start() throws IOException {
    Files.setPosixFilePermissions(home, PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.createDirectories(home.resolve("jobs/muster-spare-1/bin"));
    slurm = SlurmTasks.durable(home.resolve("jobs"));
    cluster = LocalCluster.builder().nodes("n1").taskSetup(slurm).start();
    slurm.connect(cluster.scheduler());
  }

  @AfterEach
  void nothingIsLeft() {
    cluster.close();
    slurm.close();
    assertThat(home.resolve("jobs")).isEmptyDirectory();
  }

  @Test
  void itServesTheNextJobUnderThatJobsName() throws IOException {
    String first = run(SERVICE);
    assertThat(home.resolve("jobs")).isDirectoryNotContaining("glob:**/muster-job-*");
    assertThat(run(SERVICE + "; basename $job; srun printenv SLURM_JOB_ID"))
        .isEqualTo(first + "muster-job-2-0\n2\n");
    assertThat(run(SERVICE)).as("after a job that called srun").isNotEqualTo(first);
  }

  @ParameterizedTest
  @ValueSource(strings = {"rm $job/requests", "rm -f $job/bin/srun", "rm -r $job", ">$job/0.claim"})
  void oneThatAScriptHasSpoiltIsNotPassedOn(String damage) throws IOException {
    run(damage);
    assertThat(run("srun echo works")).isEqualTo("works\n");
  }

  @Test
  void anotherUsersJobGetsItsOwn() throws IOException {
    assumeTrue(
        System.getProperty("user.name").equals("root") || System.getenv("CI") != null,
        "only root gives directories to other users");
    String first = run(SERVICE);
    assertThat(run(SERVICE, "nobody")).isNotEqualTo(first);
    assertThat(run(SERVICE)).isEqualTo(first);
  }

  private String run(String commands) throws IOException {
    return run(commands, System.getProperty("user.name"));
  }

  private String run(String commands, String user) throws IOException {
    Path output = home.resolve("output");
    JobSpec spec =
        JobSpec.script("#!/bin/sh -e\njob=${PATH%%/bin:*}\n" + commands + "\n")
            .user(user)
            .output(Redirect.file(output.toString()))
            .build();
    JobInfo job = cluster.scheduler().submit(spec).join().completion().join();
    assertThat(job.state()).as(Files.readString(output)).isEqualTo(JobState.COMPLETED);
    return Files.readString(output);
  }
}
