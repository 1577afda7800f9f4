package dev.muster.examples;

import dev.muster.api.JobSpec;
import dev.muster.api.StepSpec;
import dev.muster.local.LocalCluster;

/** Runs a job, and then a step of 64 tasks, on eight nodes in this JVM. */
public class FirstCluster {
  public static void main(String[] args) {
    try (var cluster = LocalCluster.builder().nodes("node[1-8]", n -> n.cpus(8)).start()) {
      var scheduler = cluster.scheduler();
      var job = scheduler.submit(JobSpec.command("echo", "rendering").nodes(2).build()).join();
      System.out.println(scheduler.why(job.id()).join());
      System.out.println(job.completion().join());

      try (var nodes = scheduler.allocate(JobSpec.allocation().nodes(8).build()).join()) {
        System.out.println(nodes.run(StepSpec.command("hostname").tasksPerNode(8).build()).join());
      }
    }
  }
}
