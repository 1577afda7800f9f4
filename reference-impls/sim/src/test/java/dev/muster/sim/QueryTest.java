package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.SchedulerException.Code.INVALID;
import static dev.muster.api.SchedulerException.Code.NOT_FOUND;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.Page;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueryTest extends ClusterStory {
  private List<JobId> all(JobQuery query) {
    List<JobId> ids = new ArrayList<>();
    for (Optional<JobQuery> next = Optional.of(query); next.isPresent(); ) {
      Page<JobInfo> page = await(scheduler.jobs(next.get()));
      assertThat(page.items()).hasSizeLessThanOrEqualTo(query.limit());
      page.items().forEach(job -> ids.add(job.id()));
      next = page.next().map(query::after);
    }
    return ids;
  }

  @Test
  void jobsAreFilteredAndPagedInOrderOfId() {
    start("node1", 2);
    List<JobId> ids =
        IntStream.range(0, 10)
            .mapToObj(
                i ->
                    submit(
                            endless()
                                .priority(i)
                                .user("user" + i % 2)
                                .attribute("show", "s" + i % 3))
                        .id())
            .toList();
    await(scheduler.cancel(ids.get(4)));
    JobQuery query = JobQuery.all().limit(3);
    assertThat(all(query)).isEqualTo(ids).isSorted();
    assertThat(all(query.inState(RUNNING, CANCELLED)))
        .containsExactly(ids.get(0), ids.get(1), ids.get(4));
    assertThat(all(query.ofUser("user0").withAttribute("show", "s0")))
        .containsExactly(ids.get(0), ids.get(6));
    assertRefused(scheduler.jobs(query.after("nonsense")), INVALID);
  }

  @Test
  void pagingThroughNodesSurvivesTheRetirementOfThePagesLast() {
    parts
        .nodes("z,y,x", node -> node.attribute("rack", "1"))
        .nodes("b,a", node -> node.attribute("rack", "2"));
    start();
    NodeQuery query = NodeQuery.all().limit(2);
    Page<NodeInfo> first = await(scheduler.nodes(query));
    assertThat(first.items()).extracting(NodeInfo::name).containsExactly("z", "y");
    await(scheduler.retire("y", Duration.ZERO));
    await(scheduler.addNode(NodeSpec.named("new").build()));
    assertThat(await(scheduler.nodes(query.limit(10).after(first.next().orElseThrow()))).items())
        .extracting(NodeInfo::name)
        .containsExactly("x", "b", "a", "new");
    assertThat(await(scheduler.nodes(NodeQuery.all().withAttribute("rack", "2"))).items())
        .extracting(NodeInfo::name)
        .containsExactly("b", "a");
  }

  @Test
  void onlyTheLatestEndedJobsAreRemembered() {
    config.endedJobsKept(2);
    start("node1", 2);
    Job running = submit(endless());
    List<JobId> ended = IntStream.range(0, 4).mapToObj(i -> end(submit(sleep(1))).id()).toList();
    assertThat(all(JobQuery.all())).containsExactly(running.id(), ended.get(2), ended.get(3));
    assertRefused(scheduler.find(ended.get(0)), NOT_FOUND);
  }

  /** With one or two requeues the old places are passed over, and with more they are purged. */
  @ParameterizedTest(name = "{0} requeues")
  @ValueSource(ints = {1, 2, 3, 4, 9})
  void aRequeuedJobIsRememberedByItsLatestEnd(int requeues) {
    config.endedJobsKept(3);
    start("node1", 2);
    List<JobId> order =
        new ArrayList<>(Stream.generate(() -> end(submit(sleep(1))).id()).limit(3).toList());
    JobId again = order.remove(1);
    for (int i = 0; i < requeues; i++) {
      await(scheduler.requeue(again));
      end(await(scheduler.find(again)));
    }
    order.add(again);

    for (int i = 0; i < 4; i++) {
      assertThat(all(JobQuery.all())).containsExactlyInAnyOrderElementsOf(order);
      order.remove(0);
      order.add(end(submit(sleep(1))).id());
    }
  }

  @ParameterizedTest(name = "{0} of 3")
  @ValueSource(ints = {1, 2, 3})
  void requeuedJobsThatWaitAreNeitherForgottenNorCountedAsEnded(int count) {
    config.endedJobsKept(3);
    start("node1", 2);
    List<JobId> ended =
        new ArrayList<>(Stream.generate(() -> end(submit(sleep(1))).id()).limit(3).toList());
    List<JobId> waiting = List.copyOf(ended.subList(0, count));
    waiting.forEach(id -> await(scheduler.requeueHeld(id)));
    ended.removeAll(waiting);

    for (int i = 0; i < 4; i++) {
      ended.add(end(submit(sleep(1))).id());
      assertThat(all(JobQuery.all()))
          .containsExactlyElementsOf(
              Stream.concat(waiting.stream(), ended.stream().skip(Math.max(0, ended.size() - 3)))
                  .toList());
    }
  }

  @Test
  void theOldestWaitsAreFoundAnywhereInALongQueue() {
    start("node1", 1);
    submit(endless());
    List<Job> early = Stream.generate(() -> submit(endless().held(true))).limit(4100).toList();
    advance(ofSeconds(1));
    Job oldest = submit(endless());
    advance(ofSeconds(1));
    early.forEach(job -> await(scheduler.release(job.id())));

    List<Wait> waits = await(scheduler.waits(Duration.ZERO));

    assertThat(waits).hasSize(1000).isSortedAccordingTo(Comparator.comparing(Wait::since));
    assertThat(waits.get(0).job()).contains(oldest.id());
    assertThat(await(scheduler.waits(ofMillis(900)))).hasSize(1);
  }

  @Test
  void aSnapshotDoesNotChange() {
    start("node1", 1);
    Job job = submit(sleep(1));
    JobInfo jobBefore = info(job);
    NodeInfo nodeBefore = node("node1");
    end(job);
    assertThat(jobBefore.state()).isEqualTo(RUNNING);
    assertThat(jobBefore.steps()).extracting(StepInfo::state).containsExactly(StepState.RUNNING);
    assertThat(nodeBefore.jobs()).containsExactly(job.id());
  }
}
