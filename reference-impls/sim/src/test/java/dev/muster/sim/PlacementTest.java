package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.SchedulerException.Code.LIMIT;
import static dev.muster.api.SchedulerException.Code.UNSATISFIABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeState;
import dev.muster.api.Reservation;
import dev.muster.api.SchedulerException;
import dev.muster.api.Wait;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlacementTest extends ClusterStory {
  @Test
  void jobsShareANodeUntilItsCpusAreGone() {
    start("node[1-2]", 4);
    assertThat(info(submit(endless().cpusPerTask(3))).nodes()).containsExactly("node1");
    assertThat(node("node1").state()).isEqualTo(NodeState.MIXED);
    assertThat(info(submit(endless().cpusPerTask(2))).nodes()).containsExactly("node2");
    assertThat(info(submit(endless())).nodes()).containsExactly("node1");
    assertThat(node("node1").state()).isEqualTo(NodeState.ALLOCATED);
    assertThat(waitOf(submit(endless().cpusPerTask(3)), Wait.Kind.RESOURCES).deadline()).isEmpty();
  }

  @Test
  void likeJobsThatStartTogetherGetWhatEachWouldAlone() {
    parts.nodes("node[1-3]", node -> node.cpus(8).memoryMb(1000));
    start();
    var closed = Reservation.of("closed", cluster.clock().wall(), Duration.ofDays(1));
    await(scheduler.reserve(closed.nodes("node[1-3]").maintenance(true).build()));
    List<Job> like =
        Stream.generate(() -> submit(endless().tasks(2).memoryPerCpuMb(200))).limit(8).toList();
    await(scheduler.cancelReservation("closed"));
    assertThat(like)
        .extracting(job -> info(job).nodes().toString())
        .containsExactly("node1", "node1", "node[1-2]", "node2", "node2", "node3", "node3", "");
  }

  @Test
  void aJobsStartIsToldAsItWasAlsoToWhoeverAsksOnlyAfterItsEnd() {
    parts.nodes("node[1-2]", node -> node.cpus(8).memoryMb(1000));
    start();
    Job job = submit(sleep(60).name("late").nodes(2).tasks(3).memoryPerCpuMb(100));
    JobInfo running = info(job);
    end(job);
    assertThat(running.state()).isEqualTo(RUNNING);
    assertThat(await(job.started())).isEqualTo(running);
  }

  @Test
  void anAllocationThatOnlyCountsNodesGetsThemWhole() {
    start("node[1-6]", 4);
    assertThat(info(allocate(JobSpec.allocation().nodes(2))).cpusPerNode()).containsExactly(4, 4);
    assertThat(info(allocate(JobSpec.allocation().nodes(2).tasksPerNode(3))).cpusPerNode())
        .containsExactly(3, 3);
    assertThat(info(allocate(JobSpec.allocation().nodes(2).exclusive(false))).cpusPerNode())
        .containsExactly(1, 1);
    assertThat(info(submit(endless().nodes(2))).cpusPerNode()).containsExactly(1, 1);
  }

  @Test
  void memoryIsCountedPerNodeOrPerCpuAndZeroMeansAll() {
    config.defaultMemoryPerCpuMb(50);
    parts.nodes("node1", node -> node.cpus(8).memoryMb(1000));
    start();
    List<Job> small =
        List.of(
            submit(endless().memoryPerNodeMb(300)),
            submit(endless().tasks(2).memoryPerCpuMb(200)),
            submit(endless().tasks(2)));
    assertThat(node("node1").allocatedMemoryMb()).isEqualTo(300 + 400 + 100);
    Job all = submit(endless().memoryPerNodeMb(0));
    for (Job job : small) {
      assertThat(state(all)).isEqualTo(PENDING);
      cancel(job);
      end(job);
    }
    assertThat(state(all)).isEqualTo(RUNNING);
    assertThat(node("node1").allocatedMemoryMb()).isEqualTo(1000);
  }

  @Test
  void memoryPerCpuSpreadsTasksOverNodes() {
    parts.nodes("node[1-2]", node -> node.cpus(8).memoryMb(1000));
    start();
    assertThat(info(submit(endless().tasks(4).memoryPerCpuMb(300))).cpusPerNode())
        .containsExactly(3, 1);
  }

  @Test
  void anyMemoryFitsWhereItIsNotCounted() {
    start("node1", 2);
    assertThat(state(submit(endless().memoryPerNodeMb(1_000_000)))).isEqualTo(RUNNING);
    assertThat(state(submit(endless().memoryPerNodeMb(1_000_000)))).isEqualTo(RUNNING);
  }

  @Test
  void anExclusiveJobWaitsForAnEmptyNodeAndKeepsOthersOff() {
    start("node1", 4);
    Job small = submit(sleep(10));
    Job exclusive = submit(endless().exclusive(true));
    assertThat(state(exclusive)).isEqualTo(PENDING);
    end(small);
    assertThat(info(exclusive).cpusPerNode()).containsExactly(4);
    assertThat(state(submit(endless()))).isEqualTo(PENDING);
  }

  @Test
  void jobsStartByPriorityThenByArrival() {
    start("node1", 1);
    submit(sleep(1));
    Job low = submit(sleep(1).priority(-1));
    Job early = submit(sleep(1));
    Job late = submit(sleep(1));
    Job high = submit(sleep(1).priority(5));
    end(low);
    assertThat(
            seen(Observation.Kind.TASK_STARTED).stream()
                .skip(1)
                .map(seen -> seen.job().orElseThrow().id()))
        .containsExactly(high.id(), early.id(), late.id(), low.id());
  }

  @Test
  void aSmallJobDoesNotOvertakeALargeOneThatWaitsForResources() {
    start("node1", 2);
    submit(endless());
    Job large = submit(endless().tasks(2));
    Job small = submit(endless());
    assertThat(why(large).waits()).extracting(Wait::kind).containsExactly(Wait.Kind.RESOURCES);
    assertThat(why(small).waits()).extracting(Wait::kind).containsExactly(Wait.Kind.PRIORITY);
    assertThat(info(small).reason()).isPresent();
  }

  @Test
  void aJobWhoseNodesAreDrainedDoesNotBlockTheQueue() {
    start("node[1-2]", 1);
    await(scheduler.drain("node2", "new disk"));
    Job wide = submit(endless().nodes(2));
    assertThat(end(submit(sleep(1))).state()).isEqualTo(COMPLETED);
    assertThat(why(wide).waits())
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.NODES_UNAVAILABLE);
    await(scheduler.resume("node2"));
    assertThat(state(wide)).isEqualTo(RUNNING);
  }

  @Test
  void drainingTheNodeThatTheHeadOfTheQueueNeedsLetsOthersPass() {
    start("node[1-2]", 1);
    submit(endless());
    submit(endless().nodes(2));
    Job small = submit(endless());
    assertThat(state(small)).isEqualTo(PENDING);
    await(scheduler.drain("node1", "new disk"));
    assertThat(state(small)).isEqualTo(RUNNING);
  }

  @Test
  void aRangeOfNodesTakesAsManyAsAreFree() {
    start("node[1-4]", 1);
    submit(endless());
    assertThat(info(submit(endless().nodes(2, 8))).nodes())
        .containsExactly("node2", "node3", "node4");
  }

  @Test
  void aJobThatCouldNeverRunIsRefusedWithTheReason() {
    parts.nodes("node[1-2]", node -> node.cpus(4).memoryMb(1000).features("intel"));
    start();
    assertRefused(scheduler.submit(endless().nodes(3).build()), UNSATISFIABLE)
        .withMessageContaining("3");
    assertRefused(scheduler.submit(endless().cpusPerTask(5).build()), UNSATISFIABLE)
        .withMessageContaining("CPU");
    assertRefused(scheduler.submit(endless().tasks(9).build()), UNSATISFIABLE)
        .withMessageContaining("9");
    assertRefused(scheduler.submit(endless().memoryPerNodeMb(1001).build()), UNSATISFIABLE)
        .withMessageContaining("1001");
    assertRefused(scheduler.submit(endless().excludeNodes("node[1-2]").build()), UNSATISFIABLE);
    assertThatThrownBy(() -> submit(endless().constraint("gpu")))
        .isInstanceOf(SchedulerException.class)
        .hasMessageContaining("gpu");
    assertThatThrownBy(() -> submit(endless().requireNodes("node9")))
        .isInstanceOf(SchedulerException.class)
        .hasMessageContaining("node9");
    assertThat(await(scheduler.jobs(JobQuery.all())).items()).isEmpty();
  }

  @Test
  void aFullQueueRefusesJobsUntilOneEnds() {
    config.maxJobCount(2);
    start("node1", 1);
    Job first = submit(sleep(1));
    submit(endless());
    assertRefused(scheduler.submit(endless().build()), LIMIT);
    end(first);
    assertThat(state(submit(endless()))).isEqualTo(PENDING);
  }
}
