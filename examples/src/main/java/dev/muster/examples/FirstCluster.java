package dev.muster.examples;

import static java.time.Duration.ofMinutes;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.StepSpec;
import dev.muster.local.LocalCluster;

/** Runs a job, and then a step of 64 tasks, on eight nodes in this JVM. */
public final class FirstCluster {
  private FirstCluster() {}

  public static void main(String[] args) {
    try (LocalCluster cluster = LocalCluster.builder().nodes("node[1-8]", n -> n.cpus(8)).start()) {
      Scheduler scheduler = cluster.scheduler();

      JobSpec render = JobSpec.command("./render.sh").nodes(2).timeLimit(ofMinutes(5)).build();
      Job job = scheduler.submit(render).join();
      System.out.println(scheduler.why(job.id()).join());
      JobInfo done = job.completion().join();
      System.out.println(done);

      try (Allocation nodes = scheduler.allocate(JobSpec.allocation().nodes(8).build()).join()) {
        System.out.println(nodes.run(StepSpec.command("hostname").tasksPerNode(8).build()).join());
      }
    }
  }
}
