package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class GpuTest extends QueueStory {
  private final List<String> visible = new ArrayList<>();

  @BeforeEach
  void nodesWithGpus() {
    parts.store(new MemoryStore());
    parts.nodes(
        "gpu[1-2]",
        node ->
            node.cpus(8)
                .resource(Resource.gpus("a100", 2))
                .resource(Resource.gpus("t4", 2))
                .resource(Resource.of("nic", 1)));
    parts.taskSetup(
        task ->
            visible.add(
                task.step().job().node().name()
                    + "="
                    + task.environment().get("CUDA_VISIBLE_DEVICES")));
    start("plain", 8);
  }

  private List<String> seen() {
    advance(MOMENT);
    List<String> all = visible.stream().sorted().toList();
    visible.clear();
    return all;
  }

  @Test
  void noDeviceIsGivenTwiceEvenAfterARestart() {
    Job typed = submit(endless().resourcePerNode(Resource.gpus("T4", 1)));
    submit(endless().resourcePerNode(Resource.gpus(1)));
    assertThat(seen()).containsExactly("gpu1=0", "gpu1=2");
    restart();
    submit(endless().resourcePerNode(Resource.gpus(2)));
    submit(endless().environment("CUDA_VISIBLE_DEVICES", "0"));
    submit(endless().requireNodes("plain"));
    assertThat(seen()).containsExactly("gpu1=", "gpu1=1,3", "plain=null");
    assertThat(node("gpu1").allocatedResources())
        .containsExactlyInAnyOrder(Resource.gpus("a100", 2), Resource.gpus("t4", 2));
    cancel(typed);
    end(again(typed));
    submit(endless().resourcePerNode(Resource.gpus(1)));
    submit(endless().exclusive(true));
    assertThat(seen()).containsExactly("gpu1=2", "gpu2=0,1,2,3");
  }

  @Test
  void aNodesGpusCanBeChangedOnlyWhileNoJobHoldsAny() {
    NodeSpec before = node("gpu1").spec();
    NodeSpec richer = before.toBuilder().resource(Resource.gpus("h100", 1)).build();
    assertThat(richer).isNotEqualTo(before);
    Job job = submit(job(1, 1).resourcePerNode(Resource.gpus(1)));
    assertRefused(
        scheduler.reconfigure(config.build(), List.of(richer)),
        SchedulerException.Code.WRONG_STATE);
    end(job);
    await(scheduler.reconfigure(config.build(), List.of(richer)));
    submit(endless().resourcePerNode(Resource.gpus("h100", 1)));
    assertThat(seen()).containsExactly("gpu1=0", "gpu1=4");
  }

  @Test
  void aTotalTakesAsFewNodesAsCanHoldIt() {
    Allocation job = allocate(JobSpec.allocation().resource(Resource.gpus(7)));
    end(launch(job, StepSpec.command("true")));
    assertThat(seen()).containsExactly("gpu1=0,1,2,3", "gpu2=0,1,2");
  }

  @Test
  void stepsAndTasksDivideTheJobsGpus() {
    Allocation job =
        allocate(JobSpec.allocation().tasks(4).nodes(1).resourcePerTask(Resource.gpus(1)));
    Step pair = launch(job, sleepStep(60).tasks(2).resourcePerTask(Resource.gpus(1)));
    launch(job, endlessStep().tasks(1).resource(Resource.gpus("t4", 2)));
    Step third = launch(job, endlessStep().tasks(1).resourcePerNode(Resource.gpus(1)));
    launch(job, endlessStep().tasks(1).overlap(true).resourcePerNode(Resource.gpus(0)));
    assertThat(seen()).containsExactly("gpu1=", "gpu1=0", "gpu1=1", "gpu1=2,3");
    restart();
    assertThat(state(pair)).isEqualTo(StepState.RUNNING);
    assertThat(state(third)).isEqualTo(StepState.PENDING);
    advance(ofMinutes(1));
    assertThat(seen()).containsExactly("gpu1=0");
    assertRefused(
            scheduler.start(job.id(), endlessStep().resourcePerNode(Resource.gpus(5)).build()),
            SchedulerException.Code.UNSATISFIABLE)
        .withMessageContaining("it needs gpu:5 per node, and its job has gpu:a100:2 and gpu:t4:2");
  }

  @Test
  void aStepThatFitsOnlyItsJobsTotalsIsToldWhatEachNodeHas() {
    Allocation job =
        allocate(JobSpec.allocation().tasks(4).nodes(2).resourcePerNode(Resource.gpus("t4", 2)));
    StepSpec gpuEach = endlessStep().resourcePerTask(Resource.gpus(1)).build();
    assertRefused(scheduler.start(job.id(), gpuEach), SchedulerException.Code.UNSATISFIABLE)
        .withMessageEndingWith(
            "it needs 4 tasks of 1 CPU each and gpu:1 per task on 2 nodes, and its job has"
                + " 3 CPUs and gpu:t4:2 on gpu1; 1 CPU and gpu:t4:2 on gpu2");
    StepSpec pairs = endlessStep().tasks(2).cpusPerTask(2).build();
    assertRefused(scheduler.start(job.id(), pairs), SchedulerException.Code.UNSATISFIABLE)
        .withMessageEndingWith("its job has 3 CPUs on gpu1; 1 CPU on gpu2");
  }

  @Test
  void otherResourcesAreCountedAndMisfitsAreNamed() {
    JobSpec.Builder withNic = job(1, 10).resourcePerNode(Resource.of("nic", 1));
    assertThat(starts(submit(withNic), submit(withNic), submit(withNic)))
        .containsExactly(0L, 0L, 10L);
    assertUnsatisfiable(
        endless().resourcePerNode(Resource.gpus(5)),
        "gpu:5 on one node, and the richest it may use has 4");
    assertUnsatisfiable(
        endless().resourcePerNode(Resource.gpus("h100", 1)), "none that it may use has any");
    assertUnsatisfiable(endless().tasks(9).resourcePerTask(Resource.gpus(1)), "have room for 8");
    assertUnsatisfiable(endless().resource(Resource.gpus(9)), "it needs 3 nodes");
  }
}
